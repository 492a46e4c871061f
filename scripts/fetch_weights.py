from stylemend.config.study import Study
from stylemend.pipeline.weights import FetchWeights

job = FetchWeights(Study.of(snakemake.config), snakemake.wildcards.name)
job.execute(snakemake.log[0])
