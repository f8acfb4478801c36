from gresbench.cli.options import precheck

HELP = "show the jobs, their cost and their problems; submit nothing"
_USAGE = """\
usage: gresbench plan [--profile NAME]... [OPTIONS]

Shows the jobs that `gresbench run` would start, with their device-hours, cost,
disk and sbatch lines, and checks them against the cluster. Submits nothing.
Give it the options that `gresbench run` will get. Exits 1 on a problem.

  --profile NAME      slurm or a site's profile
  --configfile FILE   read FILE instead of config.yaml
  --config KEY=VALUE  set keys such as name, repeats, benchmarks or only

example:
  gresbench plan --profile slurm --config benchmarks=standard"""


def main(options: list[str]) -> int:
    if {"-h", "--help"} & set(options):
        print(_USAGE)
        return 0
    precheck(options)
    from gresbench.snake import preview

    return preview.show(options)
