from stylemend.config.study import Study
from stylemend.pipeline.predictions import ImportPredictions

job = ImportPredictions(Study.of(snakemake.config), **snakemake.wildcards, **snakemake.params)
job.execute(snakemake.log[0])
