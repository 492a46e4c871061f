from stylemend.config.study import Study
from stylemend.pipeline.precision import ComparePrecisions

job = ComparePrecisions(Study.of(snakemake.config))
job.execute(snakemake.log[0], gpus=snakemake.resources.gpu)
