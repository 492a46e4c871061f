from pathlib import Path

from stylemend.logs import logged
from stylemend.pipeline.predictions import import_predictions
from stylemend.store.entries import Index

with logged(snakemake.log[0]):
    output, source = Path(snakemake.output[0]), Path(snakemake.params.settings["folder"])
    targets, shards = Index.read(snakemake.input.targets), snakemake.params.work["shards"]
    shard = targets.shard(int(output.stem), shards)
    import_predictions(shard, list(targets.entries), source, output.parent).write(output)
