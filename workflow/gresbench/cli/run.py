from gresbench.cli.options import precheck

HELP = "run the workflow here; takes --detach, and Snakemake's options"
_USAGE = """\
usage: gresbench run [--detach] [SNAKEMAKE'S OPTIONS]

Measures whatever the run still lacks, and writes its report. In a terminal it shows a live view.

  --detach    go on without the terminal; see `gresbench status` and `gresbench stop`

Snakemake's options follow.
"""


def main(options: list[str]) -> int:
    if {"-h", "--help"} & set(options):
        print(_USAGE)
    else:
        precheck(options)
    from gresbench.snake import launch

    return launch.run(options)
