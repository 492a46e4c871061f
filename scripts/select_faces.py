from pathlib import Path

from stylemend import plan
from stylemend.dataset import review
from stylemend.dataset.audit import audit
from stylemend.logs import logged
from stylemend.store import Index

with logged(snakemake.log[0]):
    output = Path(snakemake.output.selection)
    review.create_if_absent(plan.review_file(snakemake.config))
    photos, faces = Index.read(snakemake.input.photos), Index.read(snakemake.input.faces)
    audit(photos, faces, snakemake.params.settings, output.parent).write(output)
