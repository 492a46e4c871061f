# Changes nothing. `stylemend run` gives this to Snakemake in place of a file of only comments.
{}
