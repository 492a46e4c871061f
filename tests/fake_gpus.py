"""A stand-in for `nvidia-smi`, and for the kernel that each card is checked with."""

import os

A100, V100 = ("A100", "580.65", "8.0"), ("Tesla V100", "580.65", "7.0")
KERNEL = """
import os, sys

if "get_device_properties" in sys.orig_argv[-1]:
    card = os.environ["CUDA_VISIBLE_DEVICES"].removeprefix("GPU-")[0]
    works = card in {working}
    words = f"GPU-{{card}}-made-up" if works else "RuntimeError: no kernel image"
    os.write(1 if works else 2, words.encode())
    os._exit(0 if works else 1)
"""


def stand_in(folder, cards):
    """The environment of a machine with these cards: each a name, a driver and a capability."""
    (folder := folder / "stand-in").mkdir(exist_ok=True)
    rows = [", ".join([str(i), f"GPU-{i}-made-up", *card]) for i, card in enumerate(cards)]
    (folder / "nvidia-smi").write_text("#!/bin/sh\n" + "".join(f"echo '{row}'\n" for row in rows))
    (folder / "nvidia-smi").chmod(0o755)
    working = [str(i) for i, card in enumerate(cards) if card == A100]
    (folder / "sitecustomize.py").write_text(KERNEL.format(working=working))
    paths = {name: [str(folder), os.environ.get(name)] for name in ("PATH", "PYTHONPATH")}
    return {name: os.pathsep.join(filter(None, each)) for name, each in paths.items()}
