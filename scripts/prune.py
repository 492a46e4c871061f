from pathlib import Path

from stylemend.config.study import Study
from stylemend.logs import logged
from stylemend.pipeline.prune import prune

with logged(Path(snakemake.log[0]), "prune"):
    prune(Study.of(snakemake.config))
