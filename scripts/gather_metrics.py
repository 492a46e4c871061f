from pathlib import Path

from stylemend.logs import logged
from stylemend.pipeline.gather import write_metrics, write_provenance
from stylemend.store.entries import Index

with logged(snakemake.log[0]):
    scores = [Index.read(path) for path in snakemake.input.scores]
    write_metrics(Path(snakemake.output.metrics), scores)
    write_provenance(
        Path(snakemake.output.provenance),
        snakemake.params.settings,
        Index.read(snakemake.input.truth),
        scores,
        snakemake.input.restored,
    )
