from stylemend.config.study import Study
from stylemend.pipeline.reference import FitReference

job = FitReference(Study.of(snakemake.config))
job.execute(snakemake.log[0], gpus=snakemake.resources.gpu)
