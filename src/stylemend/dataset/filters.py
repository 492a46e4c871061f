"""The paper's criteria for discarding a face, each a limit on one measurement."""

from collections.abc import Mapping

# A threshold's name is `min_` or `max_` and its measurement's.
REASONS = {
    "min_face_size": "low resolution",
    "min_fine_detail": "low resolution",
    "min_sharpness": "blur",
    "max_noise": "noise",
    "max_jpeg_step": "JPEG artefacts",
    "max_colour_cast": "unnatural light",
    "max_clipped": "unnatural light",
    "max_flat_background": "white or black background",
    "max_obstructed": "obstruction",
    "min_colour": "black-and-white",
    "max_nudity": "nudity",
    "max_outside": "too little padding",
    "max_similarity": "duplicate",
}
MEASUREMENTS = [threshold[4:] for threshold in REASONS]


def reasons(measured: Mapping[str, float | None], thresholds: Mapping[str, float]) -> list[str]:
    """Every criterion that a face fails. A check that could not run fails nothing."""
    failed = []
    for threshold, limit in thresholds.items():
        value = measured.get(threshold[4:])
        if value is not None and (value < limit if threshold.startswith("min") else value > limit):
            failed.append(REASONS[threshold])
    return list(dict.fromkeys(failed))
