from stylemend.config.study import Study
from stylemend.pipeline.collect import CollectPhotos

job = CollectPhotos(Study.of(snakemake.config))
job.execute(snakemake.log[0])
