import time
from pathlib import Path

from stylemend import devices
from stylemend.config.study import Study
from stylemend.logs import logged
from stylemend.pipeline.estimate import Estimate
from stylemend.pipeline.plan import Plan

study = Study.of(snakemake.config)
with (
    logged(Path(snakemake.log[0]), "estimate", quiet=True),
    devices.claim(study.config.device, snakemake.resources.gpu) as device,
):
    estimate = Estimate(Plan(study), device, time.process_time(), snakemake.params.at_once)
    lines = estimate.lines()
    Path(snakemake.log.table).write_text("\n".join(lines) + "\n")
