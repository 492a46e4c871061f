from stylemend.config.study import Study
from stylemend.pipeline.report import WriteReport

job = WriteReport(Study.of(snakemake.config), snakemake.params.shards)
job.execute(snakemake.log[0])
