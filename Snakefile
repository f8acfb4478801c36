from gresbench.bundle import WORKFLOW


include: WORKFLOW


# Snakemake takes the default target from this file alone.
rule all:
    input:
        rules.benchmark.input,
    default_target: True
