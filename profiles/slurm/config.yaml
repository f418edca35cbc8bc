# Add your own with `--default-resources slurm_account=NAME slurm_partition=NAME`.
executor: slurm
jobs: 100
retries: 2  # each asks for more memory and time
latency-wait: 60  # for a shared file system to show a finished job's files
