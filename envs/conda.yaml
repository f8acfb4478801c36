# For `conda env create -f envs/conda.yaml`. For GPUs, put cuda.txt in place of cpu.txt.
name: gresbench
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r cpu.txt
