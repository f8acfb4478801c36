from gresbench.cli.options import precheck

HELP = "measure what the config asks for, and write the report"
_USAGE = """\
usage: gresbench run [--profile NAME]... [--detach] [OPTIONS]

Measures what the run still lacks, and writes its report to results/NAME/.
Start it again to go on after a stop. Exits 1 if anything is left unmeasured.

  --profile NAME      slurm or a site's profile; without it, this machine
  --detach            go on without the terminal; see `gresbench status`
  --configfile FILE   read FILE instead of config.yaml
  --config KEY=VALUE  set keys such as name, repeats, benchmarks or only
  --jobs N            keep at most N jobs in SLURM's queue
  --sdm apptainer     measure in containers (or --sdm conda)
  --dry-run           start nothing; `gresbench plan` also gives the cost

examples:
  gresbench run
  gresbench run --profile slurm --detach --config name=spring repeats=5
  gresbench run --profile slurm --config benchmarks=acceptance name=delivery

Snakemake's other options work too: see `snakemake --help`."""


def main(options: list[str]) -> int:
    if {"-h", "--help"} & set(options):
        print(_USAGE)
        return 0
    precheck(options)
    from gresbench.snake import launch

    return launch.run(options)
