from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# In the checkout this is the file of defaults; in any other folder, the user's changes to them.
if Path("config.yaml").exists():

    configfile: "config.yaml"


include: "rules/main.smk"


rule all:
    default_target: True
    input:
        rules.report.input,


onsuccess:
    if Path(page := rules.write_report.output.page).exists():
        logger.warning(f"The report is {page}")
