from pathlib import Path

from stylemend.logs import logged
from stylemend.pipeline.degrade import make_targets
from stylemend.store.entries import Index

with logged(snakemake.log[0]):
    output, truth = Path(snakemake.output[0]), Index.read(snakemake.input.truth)
    make_targets(truth, snakemake.params.settings, output.with_suffix("")).write(output)
