from stylemend.config.study import Study
from stylemend.pipeline.weights import FetchPrior

job = FetchPrior(Study.of(snakemake.config))
job.execute(snakemake.log[0])
