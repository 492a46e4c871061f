"""Which GPUs there are, and whether PyTorch can use them.

`make setup` runs this before anything is installed, so it needs only the standard library.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

OLDER_BUILD = "cu126"
# What each build of the pinned PyTorch takes: the oldest driver, and the compute capabilities.
USUAL_NEEDS, OLDER_NEEDS = (580, 7.5, 99.0), (525, 5.0, 9.0)
KERNEL = """
import torch
image = torch.ones(1, 1, 4, 4, device="cuda")
assert torch.nn.functional.conv2d(image, image).item() == (image @ image).sum().item() / 4
print("GPU-", torch.cuda.get_device_properties(0).uuid, sep="")
"""


@dataclass(frozen=True)
class Card:
    index: str
    uuid: str
    name: str
    driver: str
    capability: float

    def suits(self, needs: tuple[int, float, float]) -> bool:
        driver, lowest, highest = needs
        return int(self.driver.split(".")[0]) >= driver and lowest <= self.capability <= highest


def installed() -> list[Card]:
    """As `nvidia-smi` lists them. One from before driver 510 cannot give their capability."""
    for fields in ("index,uuid,name,driver_version,compute_cap", "index,uuid,name,driver_version"):
        query = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
        done = shutil.which(query[0]) and subprocess.run(query, capture_output=True, text=True)
        if done and done.returncode == 0:
            rows = ([*line.split(", "), "0"] for line in done.stdout.strip().splitlines())
            return [
                Card(a, b, c, d, float(e) if e[0].isdigit() else 0) for a, b, c, d, e, *_ in rows
            ]
    return []


def visible() -> list[str]:
    """Identifiers of the GPUs that we may use, found without starting CUDA."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return [card.uuid for card in installed()]
    cards = [card.strip() for card in listed.split(",")]
    end = next((i for i, card in enumerate(cards) if card in ("", "-1", "NoDevFiles")), None)
    return cards[:end]  # CUDA too stops at the first invalid entry


def named(identifier: str) -> Card | None:
    """By its number, its UUID, or the start of its UUID."""
    return next(
        (c for c in installed() if identifier == c.index or c.uuid.startswith(identifier)), None
    )


def check(identifiers: list[str]) -> tuple[list[str], list[str]]:
    """Run a kernel on each. Returns those that work, and a sentence for each that does not."""

    def run(identifier: str) -> subprocess.CompletedProcess[str]:
        environment = os.environ | {"CUDA_VISIBLE_DEVICES": identifier}
        command = [sys.executable, "-c", KERNEL]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    working, faults, uuids = [], [], {card.uuid for card in installed()}
    with ThreadPoolExecutor() as pool:
        for identifier, done in zip(identifiers, pool.map(run, identifiers), strict=True):
            if done.returncode:
                errors = [line for line in done.stderr.splitlines() if "Error" in line]
                faults.append(why_unusable(identifier, errors[-1] if errors else "it crashed"))
            else:  # CUDA and nvidia-smi can number the cards differently
                working.append(uuid if (uuid := done.stdout.strip()) in uuids else identifier)
    return working, faults


def why_unusable(identifier: str, error: str) -> str:
    if (card := named(identifier)) is None:
        return f"PyTorch cannot use GPU {identifier}: {error}"
    start = f"PyTorch cannot use GPU {card.index} ({card.name}, driver {card.driver})"
    remedy = (
        f"Install PyTorch's {OLDER_BUILD} build: delete .venv and run `make setup` on this "
        "machine, or see 'Older drivers and cards' in docs/running.md."
    )
    if card.suits(USUAL_NEEDS):
        return f"{start}: {error}"
    if 0 < card.capability < OLDER_NEEDS[1]:
        return f"{start}: no build of this PyTorch has code for so old a card."
    if not card.suits(OLDER_NEEDS):
        return f"{start}: the driver is too old. Update it to {USUAL_NEEDS[0]} or newer."
    if card.capability < USUAL_NEEDS[1]:
        return f"{start}: the usual build has no code for this card. {remedy}"
    return f"{start}: the usual build needs driver {USUAL_NEEDS[0]}. {remedy}"


def build_needed() -> str:
    """The older build if more of this machine's cards work with it, or else nothing."""
    usual, older = (
        sum(c.suits(needs) for c in installed()) for needs in (USUAL_NEEDS, OLDER_NEEDS)
    )
    return OLDER_BUILD if older > usual else ""


if __name__ == "__main__":
    print(build_needed())
