from stylemend.config.study import Study
from stylemend.pipeline.degrade import MakeTargets

job = MakeTargets(Study.of(snakemake.config), snakemake.wildcards.task)
job.execute(snakemake.log[0])
