# Monash MASSIVE M3:  snakemake --profile slurm --profile profiles/m3
# Your config.yaml needs `target_defaults: {account: PROJECT}`. Work under /scratch, not in home.
# M3 holds ImageNet below /mnt/reference, but its path has changed: name it under `datasets`.

config:
  site:
    source: users' public notes and job scripts, not M3's own pages
    date: 2026-09-19
    unconfirmed:
      - the GRES spellings L40S and T4
      - the GPUs, cores and memory of each node; `gresbench discover` gives the real ones
      - the caps on jobs and GPUs (in 2019, 4 GPUs for each user)
    needs_account: true
    target_defaults: {cpus_per_device: 6, mem_per_device: 32G}
    targets:
      a100: {partition: gpu, gpu_type: A100}
      l40s: {partition: gpu, gpu_type: L40S}
      a40: {partition: gpu, gpu_type: A40}
      t4: {partition: gpu, gpu_type: T4}
      h100: {partition: m3h, gpu_type: H100, qos: m3h, devices_per_node: [1, 2]}
