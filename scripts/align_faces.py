from stylemend.config.study import Study
from stylemend.pipeline.align import AlignFaces

if __name__ == "__main__":  # the worker processes import this file too
    job = AlignFaces(Study.of(snakemake.config))
    job.execute(snakemake.log[0], snakemake.threads)
