from gresbench.cli.options import precheck

HELP = "build the measuring environments that the config needs"
_USAGE = """\
usage: gresbench install [--configfile FILE] [--config KEY=VALUE] [--profile NAME]... [--dry-run]

Chooses a build of each framework for each target, says why, and builds those that are missing.
Give it the options that `gresbench run` will get. It needs a network, and no GPU.

  --dry-run        say what would be built, and build nothing
  --sdm apptainer  build images instead of virtual environments

A target overrides the choice with `frameworks: {pytorch: {build: cu130}}`.
Exits 1 if an environment could not be built."""


def main(options: list[str]) -> int:
    if {"-h", "--help"} & set(options):
        print(_USAGE)
        return 0
    precheck(options)
    from gresbench.snake import installation

    return installation.install_for(options)
