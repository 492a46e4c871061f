from pathlib import Path

from stylemend.logs import logged
from stylemend.pipeline.weights import provide, write_receipt

with logged(snakemake.log[0]):
    name, settings = snakemake.wildcards.name, snakemake.params.settings
    files = provide(name, Path(settings["folder"]), settings["network"])
    write_receipt(Path(snakemake.output[0]), name, files)
