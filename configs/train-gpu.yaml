# A recipe for a larger network than the shipped one, for a GPU with 16 GB and about 16 cores:
#   snakemake train --configfile configs/train-gpu.yaml
# It has not been run on a GPU yet, so neither its time nor its scores are known.
results: results-train
device: cuda
train:
  samples: 3600
  widths: [48, 96, 192, 256]
  lessons: 3000
  reviews: 26
  batch: 32
  crop: 128
  rate: 0.003
  plain_share: 0
  pixel_weight: 0.06
