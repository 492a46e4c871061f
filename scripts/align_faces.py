from pathlib import Path

from stylemend.logs import logged
from stylemend.pipeline.align import align_photos
from stylemend.pipeline.weights import read_receipts
from stylemend.store.entries import Index
from stylemend.weights.register import weights_folder

if __name__ == "__main__":  # the worker processes import this file too
    with logged(snakemake.log[0]):
        output = Path(snakemake.output[0])
        align_photos(
            Index.read(snakemake.input.photos),
            snakemake.params.settings | {"weights": read_receipts(snakemake.input.weights)},
            weights_folder(snakemake.config["weights"]),
            output.with_suffix(""),
            snakemake.threads,
        ).write(output)
