from stylemend.config.study import Study
from stylemend.pipeline.gather import GatherMetrics

job = GatherMetrics(Study.of(snakemake.config), snakemake.params.shards)
job.execute(snakemake.log[0])
