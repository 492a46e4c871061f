# The five tasks that papers since DPS compare on, for a folder of aligned 256 px faces:
#   snakemake --cores 8 --configfile configs/standard.yaml --config 'dataset={path: my-faces}'
# docs/method.md says where these tasks differ from the papers'. Add grey and mixed for blind methods.
results: results-standard
resolution: 256
tasks: [standard]
methods: [robust, robust-plus, mend]
steps: 150
rates: [0.08, 0.02, 0.005]
metrics: [accuracy, psnr, ssim, identity, fid, seconds]
dataset: {source: folder, path: faces, aligned: true}
