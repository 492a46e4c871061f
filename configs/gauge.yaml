# The recipe of the shipped gauge, which reads the damage in users' photos:
#   snakemake train --configfile configs/gauge.yaml
results: results-gauge
train: {network: gauge, widths: [16, 32, 64, 64], lessons: 2400, batch: 12, crop: 64, rate: 0.01}
