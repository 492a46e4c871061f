"""What a reader must know before trusting a run's numbers or comparing them with the paper's."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stylemend.store.entries import Index

PAPER_PFID = {"inception": "fid", "crops": 1000, "crop_size": 128}
PAPER_SETTINGS: dict[str, dict[str, Any]] = {
    "robust": {"steps": 150, "rates": [0.08, 0.02, 0.005]},
    "pulse": {"steps": 250, "rate": 0.8},
    "lbrgm": {"steps": 500, "rate": 0.05, "candidates": 200},
}

Provenance = Mapping[str, Any]


def context(provenance: Provenance, selection: Index) -> str:
    """The run in one sentence."""
    return (
        f"Prior {Path(provenance['prior']).name}, {len(provenance['ground_truth'])} images from "
        f"source {selection.info['source']} at {provenance['resolution']} px, "
        f"seed {provenance['seed']}."
    )


def differences(provenance: Provenance) -> list[str]:
    """Why the scores are not comparable with the published ones."""
    found = []
    if provenance["prior"] != "ffhq":
        found.append(f"the prior is {Path(provenance['prior']).name}, not NVIDIA's FFHQ StyleGAN2")
    if provenance["resolution"] != 1024:
        found.append(f"the resolution is {provenance['resolution']} px, not 1024")
    found.append("the images are not the authors' own FFHQ-X, which is unpublished")
    pfid = provenance["pfid"]
    if "pfid" in provenance["metrics"] and pfid != PAPER_PFID:
        found.append(
            f"pFID takes {pfid['crops']} crops of {pfid['crop_size']} px an image through the "
            f"{pfid['inception']} Inception, not 1000 of 128 px through the fid Inception"
        )
    for run, ways in provenance["runs"].items():
        method = run.partition("@")[0]
        for key, value in PAPER_SETTINGS.get(method, {}).items():
            if (ours := ways[0]["settings"]["settings"][key]) != value:
                found.append(f"{method} has {key} {ours}, not {value}")
    return list(dict.fromkeys(found))


def warnings(provenance: Provenance, selection: Index) -> list[str]:
    faces, found = selection.info["faces"], []
    like_ffhq = [name for name in faces if re.fullmatch(r"[0-6]\d{4}\.\w+", Path(name).name)]
    if provenance["in_training_data"]:
        found.append("The prior may have been trained on these images, which flatters the scores.")
    elif like_ffhq and provenance["prior"] in ("ffhq", "mobilestylegan"):
        found.append(
            f"Images named like FFHQ's: {len(like_ffhq)}. If they are FFHQ's, they are in the "
            "prior's training data, which flatters the scores."
        )
    if small := sum(face["size"] < 0.85 * provenance["resolution"] for face in faces.values()):
        found.append(f"Faces that were enlarged, so that their ground truth is not sharp: {small}.")
    if differing := selection.info["differing"]:
        found.append(f"These faces' pixels differ from the manifest's: {', '.join(differing)}.")
    if any("@" in run for run in provenance["runs"]):
        found.append(
            "For pulse and lbrgm, each task's setting is the most accurate on this test set, as in "
            "the paper. That favours them."
        )
    if "ddrm" in provenance["runs"]:
        found.append(
            "ddrm works at its network's own size (256 px by default) and is resized. "
            "It does only linear tasks; the others are marked n/a."
        )
    return found
