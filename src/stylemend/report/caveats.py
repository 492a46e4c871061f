"""What a reader must know before trusting a run's numbers or comparing them with the paper's."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stylemend.config.schema import Pfid
from stylemend.config.study import Study
from stylemend.dataset.selection import Selection

PAPER_PFID = Pfid(inception="fid", crops=1000, crop_size=128)


def precisions(study: Study, provenance: Mapping[str, Any]) -> dict[str, list[str]]:
    """The rows that each precision was really used for, whatever the config asked."""
    used: dict[str, dict[str, None]] = {}
    for name, ways in provenance["runs"].items():
        run = study.runs[name]
        for way in (way for way in ways if "hardware" in way):
            if precision := run.method.precision or way["hardware"]["precision"]:
                used.setdefault(precision, {})[run.row] = None
    return {precision: list(rows) for precision, rows in sorted(used.items())}


def context(study: Study, selection: Selection, used: Mapping[str, list[str]]) -> str:
    """The run in one sentence."""
    config = study.config
    return (
        f"Prior {Path(config.prior).name}, {len(selection.faces)} images from source "
        f"{config.dataset.source} at {config.resolution} px, seed {config.seed}"
        + (f", computed in {' and '.join(used)}." if used else ".")
    )


def differences(study: Study, used: Mapping[str, list[str]]) -> list[str]:
    """Why the scores are not comparable with the published ones."""
    config, pfid, found = study.config, study.config.pfid, []
    if config.prior != "ffhq":
        found.append(f"the prior is {Path(config.prior).name}, not NVIDIA's FFHQ StyleGAN2")
    if config.resolution != 1024:
        found.append(f"the resolution is {config.resolution} px, not 1024")
    found.append("the images are not the authors' own FFHQ-X, which is unpublished")
    if "bfloat16" in used:
        found.append("the authors compute in float32, and this run used bfloat16")
    if "pfid" in study.metrics and pfid != PAPER_PFID:
        found.append(
            f"pFID takes {pfid.crops} crops of {pfid.crop_size} px an image through the "
            f"{pfid.inception} Inception, not 1000 of 128 px through the fid Inception"
        )
    if "fid" in study.metrics and pfid.inception != "fid":
        found.append("FID is through torchvision's Inception, and papers use the fid Inception")
    for run in study.runs.values():
        for key in () if run.is_variant else run.method.published:
            ours, theirs = getattr(run.method, key), getattr(type(run.method), key)
            if ours != theirs:
                found.append(f"{run.row} has {key} {ours}, not {theirs}")
    return list(dict.fromkeys(found))


def warnings(study: Study, selection: Selection, used: Mapping[str, list[str]]) -> list[str]:
    faces, config, found = selection.faces, study.config, list(selection.warnings)
    like_ffhq = [name for name in faces if re.fullmatch(r"[0-6]\d{4}\.\w+", Path(name).name)]
    if study.in_training_data:
        found.append("The prior may have been trained on these images, which flatters the scores.")
    elif like_ffhq and config.prior in ("ffhq", "mobilestylegan"):
        found.append(
            f"Images named like FFHQ's: {len(like_ffhq)}. If they are FFHQ's, they are in the "
            "prior's training data, which flatters the scores."
        )
    if small := sum(face.size < 0.85 * config.resolution for face in faces.values()):
        found.append(f"Faces that were enlarged, so that their ground truth is not sharp: {small}.")
    if len(used) > 1:
        each = "; ".join(f"{precision} for {', '.join(rows)}" for precision, rows in used.items())
        found.append(f"Precisions are mixed: {each}. Set `precision: float32` to have just one.")
    runs = [run for run in study.runs.values() if run.tasks]
    if swept := dict.fromkeys(run.row for run in runs if run.grid_point):
        found.append(
            f"For {' and '.join(swept)}, each task's setting is the most accurate on this test "
            "set, as in the paper. That favours them over methods without a grid."
        )
    found += study.left_out()
    return found + list(dict.fromkeys(run.method.caveat for run in runs if run.method.caveat))
