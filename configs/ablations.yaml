# Tables 1 and 2 alone. Lay it over the paper's configuration, whose results it shares:
#   snakemake --cores 8 --configfile configs/paper.yaml configs/ablations.yaml
tasks: [ablated]
methods:
  [robust, robust-lpips-quarter, robust-lpips-full, robust-momentum-0.5, robust-momentum-0.9]
