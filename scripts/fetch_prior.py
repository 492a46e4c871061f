from pathlib import Path

from stylemend.logs import logged
from stylemend.pipeline.weights import write_receipt
from stylemend.priors import fetch_prior, load_prior

with logged(snakemake.log[0]):
    settings = snakemake.params.settings
    arguments = settings["prior"], settings["resolution"], Path(settings["folder"])
    files = fetch_prior(*arguments)
    load_prior(*arguments, download=False)  # refuse a bad checkpoint before any job waits for it
    write_receipt(Path(snakemake.output[0]), "prior", files)
