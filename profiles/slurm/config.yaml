# How jobs are submitted. What they ask for (partition, GPUs, account) is in config.yaml.

executor: slurm
# Jobs queued or running at once. Lower it to your site's cap.
jobs: 50
# With sacct, Snakemake hangs on a cancelled job, and on a cluster without accounting.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 15
seconds-between-status-checks: 15
# A requeued job would start again in silence, perhaps on another node.
slurm-no-requeue: true
slurm-keep-successful-logs: true
# Seconds for a shared file system to show a job's output.
latency-wait: 60
