from gresbench.bundle import WORKFLOW


include: WORKFLOW


# Snakemake takes the default target from this file alone.
rule all:
    default_target: True
    input:
        rules.benchmark.input,
