# UQ Wiener, which is retired:  snakemake --profile slurm --profile profiles/wiener
# Its shutdown was announced for 2024-11-29. It stays as an example of a site with two GPU types in
# one partition, a hyphen in a type's name, and a ban on jobs without a GPU.

config:
  site:
    source: UQ-RCC/hpc-docs, guides/Wiener-Guide.md
    date: 2023-09-26
    unconfirmed:
      - the time limit and the caps on jobs, which the guide does not state
    # The guide's 7 CPUs for a GPU. Four times 64G is within the 300 GB that a user may hold.
    target_defaults: {cpus_per_device: 7, mem_per_device: 64G}
    targets:
      v100-pcie: {partition: gpu, gpu_type: tesla, devices_per_node: [1, 2]}
      v100-sxm2: {partition: gpu, gpu_type: tesla-smx2, devices_per_node: [1, 2, 4]}
    conversion: {partition: gpu, gpus: 1}
