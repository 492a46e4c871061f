# snakemake --profile profiles/slurm, from a login node. The rules give each job its GPU, memory
# and time, and run downloads on the login node.
executor: slurm
jobs: 100 # queued or running at once
local-cores: 2 # on the login node
retries: 3 # each try gets the first one's memory and time once more, and resumes
latency-wait: 60
default-resources:
  mem_mb: 4000
  runtime: 30
  # slurm_account: my-project
  # slurm_partition: my-cpu-partition
# Only these rules ask for a GPU.
# set-resources:
#   restore_images: {slurm_partition: my-gpu-partition}
#   fit_reference: {slurm_partition: my-gpu-partition}
#   score_task: {slurm_partition: my-gpu-partition}
#   compare_precisions: {slurm_partition: my-gpu-partition}
#   estimate: {slurm_partition: my-gpu-partition}
#   train_mend: {slurm_partition: my-gpu-partition}
