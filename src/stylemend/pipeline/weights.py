"""The `weights` stage. A receipt says that a file is in place and verified, and gives its hash.

The files themselves are no outputs of a rule, so that Snakemake never deletes one.
"""

from collections.abc import Iterable
from pathlib import Path

from stylemend.errors import InputError
from stylemend.store.entries import Index, digest, file_digest
from stylemend.weights import register as weights


def write_receipt(receipt: Path, name: str, files: list[Path]) -> None:
    hashes = [file_digest(file) for file in files]
    Index(info={name: hashes[0] if len(hashes) == 1 else digest(hashes)}).write(receipt, files)


def read_receipts(receipts: Iterable[str | Path]) -> dict[str, str]:
    """Each name's hash."""
    return Index.read(*receipts).info


def provide(name: str, folder: Path, ddrm_network: str | None) -> list[Path]:
    """Files of the register, or of the user's own diffusion network."""
    if name != "ddrm-network":
        return [weights.fetch(name, folder)]
    network = Path(ddrm_network or "")
    if not (network / "config.json").is_file():
        raise InputError(f"Config key 'ddrm.network': {network} has no config.json.")
    return [network / "config.json", *sorted(network.glob("diffusion_pytorch_model*"))]
