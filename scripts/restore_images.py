from pathlib import Path

from stylemend.devices import claim
from stylemend.logs import logged
from stylemend.pipeline.restore import Job
from stylemend.pipeline.weights import read_receipts
from stylemend.store.entries import Index

with logged(snakemake.log[0]), claim(snakemake.config["device"], snakemake.resources.gpu) as device:
    output, work = Path(snakemake.output[0]), snakemake.params.work
    targets = Index.read(snakemake.input.targets).shard(int(output.stem), work["shards"])
    settings = snakemake.params.settings | {"weights": read_receipts(snakemake.input.weights)}
    job = Job.tuned(targets, settings, output.parent, work["steps"], snakemake.config, device)
    job.run().write(output)
