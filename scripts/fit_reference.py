from pathlib import Path

from stylemend.devices import claim
from stylemend.logs import logged
from stylemend.metrics.patch_fid import make_reference
from stylemend.pipeline.weights import read_receipts
from stylemend.store.entries import Index
from stylemend.weights.register import weights_folder

with logged(snakemake.log[0]), claim(snakemake.config["device"], snakemake.resources.gpu) as device:
    output = Path(snakemake.output[0])
    make_reference(
        Index.read(snakemake.input.truth),
        snakemake.params.settings | {"weights": read_receipts(snakemake.input.weights)},
        weights_folder(snakemake.config["weights"]),
        output.parent,
        device,
    ).write(output)
