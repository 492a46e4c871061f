#!/usr/bin/env bash
# Installs stylemend at the pinned versions, with the build of PyTorch that this machine's GPUs need.
# TORCH_BUILD=cu126 asks for the older build, as on a login node that has no GPU to look at.
set -euo pipefail
python=$1
build=${TORCH_BUILD-$(PYTHONPATH=src "$python" -m stylemend.cards)}
pins=envs/pins.txt
index=()
if [ -n "$build" ]; then
  echo "Installing PyTorch's $build build."
  pins=$(mktemp)
  trap 'rm "$pins"' EXIT
  # That build brings its own versions of NVIDIA's libraries.
  sed -E "/^(nvidia|cuda)-/d; s/^(torch|torchvision)==.*/&+$build/" envs/pins.txt >"$pins"
  index=(--extra-index-url "https://download.pytorch.org/whl/$build")
fi
"$python" -m pip install --constraint "$pins" ${index[@]+"${index[@]}"} --editable '.[paper,ddrm,deepinv,slurm,dev]'
bash envs/stylemend.post-deploy.sh "$python"
