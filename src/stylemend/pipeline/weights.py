"""The `weights` stage. A receipt says that a file is in place and verified, and gives its hash.

The files themselves are no outputs of a rule, so that Snakemake never deletes one.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from stylemend.config.loading import refuse
from stylemend.files import digest
from stylemend.pipeline.job import Job
from stylemend.weights.register import (
    DRAFTER,
    MEND_NETWORK,
    REGISTER,
    check_reach,
    fetch,
    whole_hash,
)

OWN_NETWORKS = ("ddrm-network", "mend-network", "mend-drafter")  # which the config may name


@dataclass(frozen=True)
class Receipt:
    sha256: str


@dataclass
class FetchWeights(Job[Receipt]):
    """A file of the register, those of a pyiqa metric, `mend`'s, or the user's own for DDRM."""

    name: str
    rule, stage, index, gives = "fetch_weights", "weights", "weights/{name}.json", Receipt

    def settings(self) -> dict[str, Any]:
        own = self._network() if self.name in OWN_NETWORKS else None
        return {"weights": self.weights_folder, "network": own}

    @cached_property
    def code(self) -> dict[str, str]:
        return {}  # no code changes what a file's hash is

    def check(self) -> None:
        if (name := self.config.prior if self.name == "prior" else self.name) in REGISTER:
            check_reach(name, self.weights_folder)

    def work(self) -> Receipt:
        hashes = [whole_hash(self.hash_of(file)) for file in self._files()]
        return Receipt(hashes[0] if len(hashes) == 1 else digest(hashes))

    def _files(self) -> list[Path]:
        if self.name.startswith("pyiqa-"):
            from stylemend.metrics import from_pyiqa

            return from_pyiqa.fetch(self.name.removeprefix("pyiqa-"), self.weights_folder)
        if self.name not in OWN_NETWORKS:
            return [fetch(self.name, self.weights_folder)]
        if not (first := (files := self._network())[0]).is_file():
            refuse(self.name.replace("-", "."), f"{first.parent} has no {first.name}.")
        return files

    def _network(self) -> list[Path]:
        if self.name == "mend-network":
            return [self.config.mend.network or MEND_NETWORK]
        if self.name == "mend-drafter":
            return [self.config.mend.drafter or DRAFTER]
        folder = self.config.ddrm.network
        return [folder / "config.json", *sorted(folder.glob("diffusion_pytorch_model*"))]


@dataclass
class FetchPrior(FetchWeights):
    name: str = "prior"
    rule = "fetch_prior"

    def settings(self) -> dict[str, Any]:
        config = self.config
        return {
            "weights": self.weights_folder,
            "prior": config.prior,
            "resolution": config.resolution,
        }

    def _files(self) -> list[Path]:
        from stylemend.priors import fetch_prior, load_prior

        arguments = self.config.prior, self.config.resolution, self.weights_folder
        files = fetch_prior(*arguments)
        load_prior(
            *arguments, download=False
        )  # refuse a bad checkpoint before any job waits for it
        return files


def hashes_of(job: Job[Any], names: Iterable[str]) -> dict[str, str]:
    return {name: job.read(FetchWeights(job.study, name)).sha256 for name in names}
