from pathlib import Path

from snakemake.utils import min_version

from stylemend.config.loading import is_blank

min_version("9.27")

# In the checkout this is the file of defaults; in any other folder, the user's changes to them.
if Path("config.yaml").exists() and not is_blank(Path("config.yaml")):

    configfile: "config.yaml"


include: "rules/main.smk"
include: "rules/terminal.smk"


rule all:
    default_target: True
    input:
        rules.report.input,
