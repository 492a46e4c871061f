from pathlib import Path

from stylemend.devices import claim
from stylemend.evaluation.patch_fid import make_reference
from stylemend.logs import logged
from stylemend.receipts import read_receipts
from stylemend.store import Index
from stylemend.weights import weights_folder

with logged(snakemake.log[0]), claim(snakemake.config["device"], snakemake.resources.gpu) as device:
    output = Path(snakemake.output[0])
    make_reference(
        Index.read(snakemake.input.truth),
        snakemake.params.settings | {"weights": read_receipts(snakemake.input.weights)},
        weights_folder(snakemake.config["weights"]),
        output.parent,
        device,
    ).write(output)
