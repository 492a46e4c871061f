# A rehearsal of configs/paper.yaml on the two sample photos: each of its weight files, methods and
# metrics, with few steps. It needs a GPU and no key, and ends with a list of what passed.
results: results-smoke
self_check: true
device: cuda
prior: ffhq
resolution: 1024
steps: 20
rates: [0.08, 0.02, 0.005]

tasks: [upsampling-M, uncropping, NAP]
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
  pulse: [upsampling-M]
  lbrgm: [NAP]
  robust-lpips-quarter: [upsampling-M]
  robust-lpips-full: [upsampling-M]
  robust-momentum-0.5: [upsampling-M]
  robust-momentum-0.9: [upsampling-M]

robust_plus: {steps: 30}
mend: {steps: 12}
pulse: {steps: 30, grid: [0, 0.05]}
lbrgm: {steps: 30, candidates: 10}

metrics: [accuracy, fidelity, psnr, pfid, l1, niqe]
pfid: {inception: fid, crops: 250, crop_size: 128}

dataset: {detector: facexlib}
