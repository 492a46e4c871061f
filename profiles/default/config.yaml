# Snakemake reads this on every run.
keep-going: true # one failed job does not cost the others
rerun-incomplete: true # an interrupted job resumes from the images it finished
nolock: true # the workflow locks its results folder itself, in a way that a kill cannot leave stale
scheduler: greedy # quicker than the solver, and as good for jobs this alike
