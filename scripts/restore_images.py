from stylemend.config.study import Study
from stylemend.pipeline.restore import RestoreImages

job = RestoreImages(Study.of(snakemake.config), **snakemake.wildcards, **snakemake.params)
job.execute(snakemake.log[0], gpus=snakemake.resources.gpu)
