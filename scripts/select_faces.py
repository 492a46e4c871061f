from pathlib import Path

from stylemend.dataset import review
from stylemend.logs import logged
from stylemend.pipeline import plan
from stylemend.pipeline.select import audit
from stylemend.store.entries import Index

with logged(snakemake.log[0]):
    output = Path(snakemake.output.selection)
    review.create_if_absent(plan.review_file(snakemake.config))
    photos, faces = Index.read(snakemake.input.photos), Index.read(snakemake.input.faces)
    audit(photos, faces, snakemake.params.settings, output.parent).write(output)
