# The comparison of `mend` with `robust-plus` in docs/method.md, from the checkout. Give it faces:
#   snakemake --configfile configs/mend.yaml --config 'dataset={source: folder, path: faces, aligned: true}'
#   snakemake --configfile configs/london.yaml configs/mend.yaml --config 'dataset={first: 20}'
results: results-mend
resolution: 256
tasks: [standard, upsampling-M, denoising-M, deartifacting-M, inpainting-M, NP, UNAP, bayer, spin]
methods: [robust-plus, mend]
metrics: [accuracy, psnr, ssim, identity, pfid, seconds]
pfid: {crops: 20, crop_size: 128}

# Two operators that `mend` was not trained on.
custom_tasks:
  bayer:
    deepinv: physics.Demosaicing
    settings: {noise_model: {deepinv: physics.GaussianNoise, sigma: 0.025}}
  spin: {entry: "benchmarks/spin.py:Spin", settings: {degrees: 6, noise: 0.025}}
