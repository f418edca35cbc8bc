# For any scheduler with a submit command. Copy the folder, and adapt the three commands.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  sbatch --parsable --job-name={rule} --cpus-per-task={threads} --mem={resources.mem_mb}
  --time={resources.runtime} --gpus={resources.gpu} --output=/dev/null
cluster-generic-status-cmd: job_status.sh
cluster-generic-cancel-cmd: scancel
default-resources: [gpu=0]
jobs: 100
retries: 2
latency-wait: 60
