# The whole paper: FFHQ-X, every task, the baselines with their grids, and the ablations.
# Needs FLICKR_API_KEY and GPUs. docs/paper.md says what to run first, and how long it takes.
results: results-paper
device: cuda # so that a missing or broken GPU is an error. The dataset stages need none
prior: ffhq
resolution: 1024
steps: 150
rates: [0.08, 0.02, 0.005]

tasks: [single, composed, gaussian, uncropping]
methods:
  - robust
  - robust-plus
  - mend
  - pulse
  - lbrgm
  - ddrm
  - robust-lpips-quarter
  - robust-lpips-full
  - robust-momentum-0.5
  - robust-momentum-0.9
only:
  pulse: [single, composed]
  lbrgm: [single, composed]
  robust-lpips-quarter: [ablated]
  robust-lpips-full: [ablated]
  robust-momentum-0.5: [ablated]
  robust-momentum-0.9: [ablated]

pulse:
  grid: [0, 0.001, 0.01, 0.05, 0.15, 0.3, 0.5, 1.5]
lbrgm:
  grid:
    [[0, 0], [0.01, 0.0001], [0.1, 0.001], [1, 0.001], [1, 0.01], [5, 0.01],
     [5, 0.05], [15, 0.2], [30, 0.2], [30, 0.4], [60, 0.8], [90, 1.6]]

metrics: [accuracy, fidelity, psnr, pfid, l1, niqe]
pfid: {inception: fid, crops: 1000, crop_size: 128}

dataset: {source: flickr, detector: facexlib, filter: true, count: 50}
