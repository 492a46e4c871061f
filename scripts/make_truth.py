from pathlib import Path

from stylemend.logs import logged
from stylemend.pipeline.truth import make_truth
from stylemend.store.entries import Index

with logged(snakemake.log[0]):
    output, selection = Path(snakemake.output[0]), Index.read(snakemake.input.selection)
    make_truth(selection, snakemake.params.settings, output.parent, snakemake.threads).write(output)
