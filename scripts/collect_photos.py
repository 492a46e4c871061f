from pathlib import Path

from stylemend.dataset import flickr, manifest, sources
from stylemend.logs import logged

with logged(snakemake.log[0]):
    settings, output = snakemake.params.settings, Path(snakemake.output[0])
    Path(snakemake.config["results"], sources.RESULTS_MARK).touch()
    pause = snakemake.config["dataset"]["flickr"]["pause"]
    if settings["source"] == "samples":
        index = sources.collect_samples()
    elif settings["source"] == "folder":
        index = sources.collect_folder(Path(settings["path"]))
    elif settings["source"] == "flickr":
        index = flickr.collect_flickr(settings["flickr"], pause, output.parent)
    else:
        paths = Path(settings["path"]), Path(settings["photos"])
        index = manifest.collect_manifest(*paths, pause, output.parent)
    index.write(output)
