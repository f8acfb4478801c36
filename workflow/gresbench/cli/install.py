from gresbench.cli.options import precheck

HELP = "build the measuring environments that the config needs"
_USAGE = """\
usage: gresbench install [--profile NAME]... [OPTIONS]

Chooses a build of each framework for each target, says why, and builds those
that are missing. Give it the options that `gresbench run` will get.
It needs a network, and no GPU. Exits 1 if a build fails.

  --profile NAME      slurm or a site's profile
  --configfile FILE   read FILE instead of config.yaml
  --config KEY=VALUE  set keys such as benchmarks or only_targets
  --dry-run           say what would be built, and build nothing
  --sdm apptainer     build images instead of virtual environments

example:
  gresbench install --profile slurm --config benchmarks=llm

To choose a build yourself, give a target `frameworks: {pytorch: {build: cpu}}`."""


def main(options: list[str]) -> int:
    if {"-h", "--help"} & set(options):
        print(_USAGE)
        return 0
    precheck(options)
    from gresbench.snake import installation

    return installation.install_for(options)
