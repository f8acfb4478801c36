# Records -> tables, figures and the page. The markers make a changed plan rebuild them too.
# A suite's own tables and figures exist only if it was measured, so they are not listed as outputs.


rule tabulate:
    input:
        jobs=invocation.measured(),
        records=invocation.records(),
    output:
        measurements=invocation.folder / "tables/measurements.csv",
        summary=report(
            invocation.folder / "tables/summary.csv",
            caption="../report/summary.rst",
            category="Tables",
        ),
        comparison=invocation.folder / "tables/comparison.csv",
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
        throughput=report(
            invocation.folder / "figures/throughput.png",
            caption="../report/throughput.rst",
            category="Figures",
        ),
        scaling=report(
            invocation.folder / "figures/scaling.png",
            caption="../report/scaling.rst",
            category="Figures",
        ),
        vectors=expand(invocation.folder / "figures/{name}.svg", name=["throughput", "scaling"]),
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


rule publish:
    input:
        tables=rules.tabulate.output,
    output:
        page=report(
            invocation.folder / "report.html", caption="../report/page.rst", category="Answers"
        ),
        summary=invocation.folder / "summary.md",
    log:
        invocation.logs / "publish.log",
    localrule: True
    conda:
        wiring.no_environment
    params:
        python=sys.executable,
        run=lambda wildcards: invocation.folder,
    shell:
        "{params.python:q} -m gresbench.steps publish {params.run:q} >{log:q} 2>&1"
