from stylemend.config.study import Study
from stylemend.pipeline.truth import MakeTruth

job = MakeTruth(Study.of(snakemake.config))
job.execute(snakemake.log[0], snakemake.threads)
