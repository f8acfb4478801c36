# UQ Bunya:  snakemake --profile slurm --profile profiles/bunya
# Your config.yaml needs `target_defaults: {account: a_GROUP}`. Install from an interactive job, as
# pip and conda are banned on login nodes. $TMPDIR is not a local disk, so `stage_to` gains nothing.
# ImageNet is at /scratch/licenseddata/imagenet/imagenet-1k, on request.
# gpu_rocm (mi210, mi300x, mi355x) is left out, as it needs a ROCm TensorFlow: see docs/environments.md.

# The QoS debug and short allow 20 submitted jobs, and gpu 100. SLURM itself caps those that run.
jobs: 20

config:
  site:
    source: UQ-RCC/hpc-docs, guides/Bunya-User-Guide.md
    date: 2026-08-14
    unconfirmed:
      - the QoS for gpu_sxm, for which the guide lists none
      - the layout of the site's ImageNet
    needs_account: true
    cost_unit: charge units
    # Well under the advised most for a GPU, since what is asked for is charged.
    target_defaults: {qos: gpu, cpus_per_device: 16, mem_per_device: 64G}
    targets:
      a100: {partition: gpu_cuda, gpu_type: a100, devices_per_node: [1, 2, 3], cost_per_device_hour: 50}
      h100-pcie: {partition: gpu_cuda, gpu_type: h100, devices_per_node: [1, 2, 3], cost_per_device_hour: 100}
      h100-sxm: {partition: gpu_sxm, gpu_type: h100, devices_per_node: [1, 2, 4], cost_per_device_hour: 100}
      l40: {partition: gpu_cuda, gpu_type: l40, devices_per_node: [1, 2, 3], cost_per_device_hour: 40}
      l40s: {partition: gpu_cuda, gpu_type: l40s, devices_per_node: [1, 2, 3], cost_per_device_hour: 42}
      a100-mig-3g: {partition: gpu_cuda, gpu_type: nvidia_a100_80gb_pcie_3g.40gb, cost_per_device_hour: 24}
      a100-mig-4g: {partition: gpu_cuda, gpu_type: nvidia_a100_80gb_pcie_4g.40gb, cost_per_device_hour: 24}
      h100-mig-3g: {partition: gpu_cuda, gpu_type: nvidia_h100_80gb_pcie_3g.40gb, cost_per_device_hour: 50}
      h100-mig-4g: {partition: gpu_cuda, gpu_type: nvidia_h100_80gb_pcie_4g.40gb, cost_per_device_hour: 50}
