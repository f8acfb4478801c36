# How jobs are submitted. What they ask for (partition, GPUs, account) is in config.yaml.

executor: slurm
# Jobs queued or running at once. If sbatch says that your queue is full, they wait their turn.
jobs: 50
# gresbench follows its jobs with squeue, so the cluster needs no accounting.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 15
seconds-between-status-checks: 15
# A requeued job would start again in silence, perhaps on another node.
slurm-no-requeue: true
slurm-keep-successful-logs: true
# Seconds for a shared file system to show a job's output.
latency-wait: 60
