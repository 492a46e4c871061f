# Figure 12: animals from a folder of AFHQ's square images, with the paper's settings unchanged.
# For dogs or wild animals, add:
#   --config prior=afhqdog results=results-afhqdog 'dataset={path: afhq/val/dog}'
results: results-afhqcat
device: cuda
prior: afhqcat
resolution: 512
steps: 150
rates: [0.08, 0.02, 0.005]
tasks: [UNAP]
methods: [robust, robust-plus] # for `mend`, first train it on this prior: see docs/training.md
metrics: [accuracy, fidelity, psnr, pfid, l1]
pfid: {crops: 200, crop_size: 128}
report: {images: 5}

dataset:
  source: folder
  path: afhq/val/cat
  aligned: true
  count: 5
  in_training_data: true # NVIDIA trained these priors on AFHQ's test images too
