from stylemend.config.study import Study
from stylemend.pipeline.select import SelectFaces

job = SelectFaces(Study.of(snakemake.config))
job.execute(snakemake.log[0])
