# The recipe of the shipped drafter, with which `mend` enlarges a face of 32 px:
#   snakemake train --configfile configs/drafter.yaml
results: results-drafter
train: {network: drafter, samples: 1600, widths: [56, 80, 112], lessons: 6000, batch: 16, rate: 0.01}
