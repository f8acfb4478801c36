# Records -> tables and figures. The markers make a changed plan rebuild them too.
# A suite's own tables and figures exist only if it was measured, so they are not listed as outputs.


rule tabulate:
    input:
        jobs=invocation.measured(),
        records=invocation.records(),
    output:
        measurements=invocation.folder / "tables/measurements.csv",
        summary=invocation.folder / "tables/summary.csv",
        scaling=invocation.folder / "tables/scaling.csv",
        marker=touch(invocation.work / "tabulated"),
    log:
        invocation.logs / "tabulate.log",
    localrule: True
    conda:
        wiring.no_environment
    params:
        python=sys.executable,
        run=lambda wildcards: invocation.folder,
    shell:
        "{params.python:q} -m gresbench.steps tabulate {params.run:q} >{log:q} 2>&1"


rule plot:
    input:
        tables=rules.tabulate.output,
    output:
        throughput=multiext(str(invocation.folder / "figures/throughput"), ".png", ".svg"),
        scaling=multiext(str(invocation.folder / "figures/scaling"), ".png", ".svg"),
    log:
        invocation.logs / "plot.log",
    localrule: True
    conda:
        wiring.no_environment
    params:
        python=sys.executable,
        run=lambda wildcards: invocation.folder,
    shell:
        "{params.python:q} -m gresbench.steps plot {params.run:q} >{log:q} 2>&1"
