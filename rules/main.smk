# The whole workflow, and the entry for use as a Snakemake module.
#   photos -> align -> filter and select -> degrade -> restore -> metrics -> report


include: "common.smk"
include: "machine.smk"
include: "weights.smk"
include: "dataset.smk"
include: "degrade.smk"
include: "restore.smk"
include: "metrics.smk"
include: "report.smk"
include: "stages.smk"
include: "estimate.smk"
include: "train.smk"
include: "prune.smk"
