from stylemend.config.study import Study
from stylemend.pipeline.score import ScoreTask

job = ScoreTask(Study.of(snakemake.config), snakemake.wildcards.task, snakemake.params.shards)
job.execute(snakemake.log[0], gpus=snakemake.resources.gpu)
