# The comparison of docs/method.md, on a folder of your own aligned faces:
#   snakemake --cores 8 --configfile configs/quality.yaml --config 'dataset={path: faces}'
results: results-quality
methods: [robust, robust-plus]
steps: 150
rates: [0.08, 0.02, 0.005]
tasks:
  [upsampling-XS, upsampling-S, denoising-S, denoising-L, deartifacting-XS, deartifacting-L,
   inpainting-XS, inpainting-L, NP, NA]
metrics: [accuracy, psnr, pfid]
pfid: {crops: 100, crop_size: 64}
dataset: {source: folder, path: faces, aligned: true}
