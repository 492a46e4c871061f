from pathlib import Path

from stylemend.devices import claim
from stylemend.logs import logged
from stylemend.metrics.case import Judges
from stylemend.pipeline.score import Memo, Scoring
from stylemend.pipeline.weights import read_receipts
from stylemend.report.pictures import read_runs
from stylemend.store.entries import Index
from stylemend.weights.register import weights_folder

with logged(snakemake.log[0]), claim(snakemake.config["device"], snakemake.resources.gpu) as device:
    output = Path(snakemake.output[0])
    Scoring(
        truth=Index.read(snakemake.input.truth),
        targets=Index.read(snakemake.input.targets),
        runs=read_runs(snakemake.input.restored, snakemake.wildcards.task),
        reference=Index.read(*snakemake.input.reference),
        settings=snakemake.params.settings,
        hashes=read_receipts(snakemake.input.weights),
        judges=Judges(weights_folder(snakemake.config["weights"]), device),
        memo=Memo(output.parent / "known" / output.name),
    ).run().write(output)
