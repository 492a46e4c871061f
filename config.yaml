# Every setting with its default. As shipped, this is the quick start.
# Edit it, or lay changes over it:
#   snakemake --cores 8 --configfile configs/paper.yaml
#   snakemake --cores 8 --config resolution=256 'dataset={source: folder, path: my-photos}'

results: results # the folder for everything a run makes
weights: null # the folder for pretrained files; null is $STYLEMEND_WEIGHTS or ~/.cache/stylemend
seed: 0

# mobilestylegan, ffhq (the paper's), afhqcat, afhqdog, afhqwild, or a StyleGAN2-ADA .pkl file.
prior: mobilestylegan
resolution: 128 # a power of two, up to the prior's own size

# upsampling-, denoising-, deartifacting-, inpainting- or gaussian-, each with a level XS, S, M, L
# or XL; UN to UNAP; uncropping. A name without its level means all five. `single` and `composed`
# mean the paper's 20 and 11 tasks, and `ablated` the 12 of its ablations. `standard` means the five
# of today's papers: sr4, blur, motion, box and random. There are also grey and mixed.
tasks: [upsampling-S, denoising-M, deartifacting-M, inpainting-M, NP]

# robust (the paper's), robust-plus (ours), mend (ours, trained), pulse, lbrgm, ddrm, or a name from
# `variants` or `custom_methods`. The row `input`, the target resized, is always scored.
methods: [robust, mend]
only: {} # limits a method to some of the tasks, as in {pulse: [single]}
repeats: {} # runs a method several times on the same targets, as in {ddrm: 3}

# `robust`: steps in each phase, and the rates in W, W+ and W++.
# The paper has 150 and [0.08, 0.02, 0.005]; fewer, longer steps suit a CPU.
steps: 14
rates: null # null is [1, 0.4, 0.05] for fewer than 25 steps, and otherwise [0.3, 0.075, 0.015]

# Named settings of `robust`, which run once `methods` lists them. These are the paper's ablations.
# A variant can set steps, rates, momentum and scales (all, full or quarter).
variants:
  robust-lpips-quarter: {scales: quarter}
  robust-lpips-full: {scales: full}
  robust-momentum-0.5: {momentum: 0.5}
  robust-momentum-0.9: {momentum: 0.9}

robust_plus:
  steps: 90 # in all
  hurry: null # true takes longer steps; null does so when there are fewer than 60

mend:
  steps: 36 # of the fit that guides it where much is lost, or twice as many small ones; 0 does without
  network: null # a file that the stage `train` has made; null is the one for faces that we ship
  drafter: null # likewise, to replace the fit on a clean 32 px target; null is ours, with our network and a face prior

# The stage `train`, which teaches a network for `mend` from the samples of `prior`.
train:
  start_from: null # a network to go on from: a file, or `shipped`; null starts afresh
  samples: 800 # pairs of pictures that the prior draws
  widths: [32, 64, 128, 160] # of the network's levels, from fine to coarse
  lessons: 11000 # each is one batch of new pictures
  reviews: 0 # more batches after each lesson, mixed from the latest ones. They keep a GPU busy
  batch: 8
  crop: 64 # the side of a picture in a lesson, a multiple of 16
  rate: 0.008
  plain_share: 0.35 # of the lessons come first, and leave LPIPS out of the loss
  pixel_weight: 0.07 # against LPIPS. More gives a higher PSNR, and softer pictures
  network: mend # or one of its helpers: see configs/drafter.yaml and configs/gauge.yaml

# The baselines run once for each value of their grid, and keep the most accurate for each task.
pulse:
  steps: 250
  rate: 0.8
  tolerance: 0.002 # the squared error below which the data term is flat
  noise: optimised # or `stored`, to keep the prior's noise maps
  grid: [0.01] # the weight of the geodesic term
lbrgm:
  steps: 500
  rate: 0.05
  candidates: 200 # random starts to choose from
  truncation: 0.8
  grid: [[0.1, 0.001]] # pairs of lambda_map and lambda_lat
ddrm:
  steps: 20
  eta: 0.85
  eta_b: 1.0
  network: null # a diffusers UNet2DModel folder; null is google/ddpm-celebahq-256

# The paper does not give these two.
gaussian_sigmas: [0.05, 0.1, 0.2, 0.4, 0.8] # XS to XL, for images in [0, 1]
uncropping_share: 0.5 # the known corner's side, as a share of the image's

# Your own methods, tasks and metrics, and those of deepinv: see docs/extending.md.
custom_methods: {}
custom_tasks: {}
custom_metrics: {}

# Of accuracy (LPIPS), fidelity, psnr, ssim, identity, pfid, fid, seconds, l1 (on masked tasks),
# niqe (from 192 px), pyiqa:NAME, and the names in `custom_metrics`.
metrics: [accuracy, fidelity, psnr, l1]
pfid:
  inception: torchvision # or `fid`, the weights behind published values. `fid` follows this too
  crops: 16 # from each image; the paper takes 1000
  crop_size: 64 # the paper's is 128, of 1024

report:
  images: 4 # shown for each task
  names: {} # to show for methods, tasks and metrics, as in {mine: Ours, sr4: "SR 4x"}
  table: # report/tables/main.tex
    tasks: null # null is all of them, or the typical ones if there are more than twelve
    metrics: null # null is those of psnr, ssim and accuracy that the run has
    label: tab:main
    caption: null # null says what was scored
  figure: # report/figures/main.pdf and main.png
    tasks: null # as for the table
    faces: null # names as in metrics.csv; null is the first
    insets: [[0.375, 0.47, 0.2]] # up to two areas to magnify: x, y and side, as shares of the image

dataset:
  source: samples # samples, folder, flickr or manifest
  path: null # the folder of photos, or the manifest file
  photos: null # for a manifest: a folder that has its photos; null is the manifest's own
  first: null # take only the first so many photos of a folder, or faces of a manifest
  aligned: false # true takes square images as they are, without looking for a face
  detector: dlib # or facexlib, which finds more faces and checks for obstruction
  filter: false # true applies the thresholds below
  count: null # faces to select (for each Flickr query); null keeps all that pass
  review: null # your keep and drop decisions; null is <results>/dataset/review.csv
  in_training_data: false # true makes the report say that the prior has seen these images
  nudity_detector: false # true needs the `nudity` extra
  # Each is named after the column of audit.csv that it limits: see docs/dataset.md.
  thresholds:
    min_face_size: 900
    min_fine_detail: 0.125
    min_sharpness: 0.31
    max_noise: 3.0
    max_jpeg_step: 10
    max_colour_cast: 12
    max_clipped: 0.25
    max_flat_background: 0.6
    max_obstructed: 0.08
    min_colour: 1.5
    max_nudity: 0.5
    max_outside: 0.1
    max_similarity: 0.85
  flickr: # the key comes from the environment variable FLICKR_API_KEY
    queries: [portrait man, portrait woman]
    hits: 1000 # for each query
    uploaded_from: 2021-01-01
    uploaded_until: null # null is the day of the first search
    licences: [2, 4, 8, 9, 10, 11, 14] # FFHQ's: CC BY, CC BY-NC and the public domain
    pause: 1.0 # seconds between requests
    endpoint: https://api.flickr.com/services/rest/

# true compares bfloat16 with float32, and ends the run with a list of what passed.
self_check: false

precision: auto # float32 or bfloat16; auto is bfloat16 where the hardware has it

# These change how the work is done, and recompute nothing.
device: auto # cuda or cpu; auto takes a GPU if there is one
batch_size: auto # images restored together; auto follows the free memory
compile: auto # true or false; auto compiles when a job is long enough to repay it
images_per_job: 100 # fewer makes more jobs, to fill more GPUs
