"""Bring `editions.json` up to date with the code: `python tests/editions.py [MODULE...]`.

Name each module whose results have changed. Its edition rises, and users' results that came from
it are recomputed. Every other module is taken to give the results that it gave before.
"""

import json
import sys

from stylemend.store.code import EDITIONS, NOT_FOLLOWED, PACKAGE, fingerprint

# The rest make only lists and pages, which are quick to redo after any change.
LISTED = (
    "convolution",
    "degradations",
    "faces",
    "mender",
    "metrics",
    "photos",
    "priors",
    "restoration",
    "training",
    "decoding",
    "deepinv_objects",
    "files",
    "images",
    "tensors",
)
STAGES = ("align", "truth", "degrade", "restore", "predictions", "reference", "score", "train")


def fingerprints():
    found = {}
    for file in sorted(PACKAGE.rglob("*.py")):
        parts = [p for p in file.relative_to(PACKAGE).with_suffix("").parts if p != "__init__"]
        module = ".".join(["stylemend", *parts])
        is_stage = parts[:1] == ["pipeline"] and parts[-1] in STAGES
        if is_stage or (parts and parts[0] in LISTED and not f"{module}.".startswith(NOT_FOLLOWED)):
            found[module] = fingerprint(file)
    return found


if __name__ == "__main__":
    before, now, changed = json.loads(EDITIONS.read_text()), fingerprints(), sys.argv[1:]
    if unknown := set(changed) - set(now):
        sys.exit(f"No such module: {', '.join(unknown)}")
    lines = []
    for module, code in now.items():
        edition = before.get(module, {"edition": 1})["edition"] + int(module in changed)
        lines.append(f' "{module}": {json.dumps({"edition": edition, "code": code})}')
    EDITIONS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
