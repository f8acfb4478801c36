from gresbench.cli.options import precheck

HELP = "show the jobs, their cost and their problems; submit nothing"
_USAGE = """\
usage: gresbench plan [--configfile FILE] [--config KEY=VALUE] [--profile NAME]...

Shows the jobs that `gresbench run` would start with the same options, their device-hours, cost,
disk and sbatch lines, and checks them against the cluster. Submits nothing.
Exits 1 if it finds a problem."""


def main(options: list[str]) -> int:
    if {"-h", "--help"} & set(options):
        print(_USAGE)
        return 0
    precheck(options)
    from gresbench.snake import preview

    return preview.show(options)
