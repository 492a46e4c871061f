# A real test set that needs no key: the 102 neutral portraits of the Face Research Lab London Set
# (DeBruine and Jones, 2017; CC BY 4.0). No prior has seen them. They are downloaded, unless you add:
#   --config 'dataset={photos: a/folder/that/has/them}'
# Add 'dataset={first: 20}' for a smaller set. For the paper's settings, lay this over its config:
#   snakemake --configfile configs/paper.yaml configs/london.yaml
results: results-london
dataset:
  source: manifest
  path: configs/london.json
  flickr: {pause: 0.1} # between downloads
