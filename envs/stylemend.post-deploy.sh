#!/usr/bin/env bash
# facexlib brings in the OpenCV build that needs libGL, over the headless one. Undo that.
set -euo pipefail
python="${1:-$CONDA_PREFIX/bin/python}"
headless=$("$python" -m pip freeze | grep '^opencv-python-headless==')
"$python" -m pip uninstall --quiet --yes opencv-python
"$python" -m pip install --quiet --force-reinstall --no-deps "$headless"
