from pathlib import Path

from stylemend.devices import claim
from stylemend.evaluation.metrics import Judges
from stylemend.evaluation.predictions import read_runs
from stylemend.evaluation.scoring import Memo, Scoring
from stylemend.logs import logged
from stylemend.receipts import read_receipts
from stylemend.store import Index
from stylemend.weights import weights_folder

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
