from stylemend.config.study import Study
from stylemend.pipeline.train import TrainMend

TrainMend(Study.of(snakemake.config)).execute(snakemake.log[0], gpus=snakemake.resources.gpu)
