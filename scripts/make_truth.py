from pathlib import Path

from stylemend.dataset.truth import make_truth
from stylemend.logs import logged
from stylemend.store import Index

with logged(snakemake.log[0]):
    output, selection = Path(snakemake.output[0]), Index.read(snakemake.input.selection)
    make_truth(selection, snakemake.params.settings, output.parent, snakemake.threads).write(output)
