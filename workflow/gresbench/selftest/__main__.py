"""python -m gresbench.selftest, for a Python that lacks what the other commands need."""

import sys
from argparse import ArgumentParser

from gresbench.core.errors import exit_code_of
from gresbench.selftest import arguments, command

parser = ArgumentParser(prog="python -m gresbench.selftest", description=arguments.HELP)
arguments.add_arguments(parser)
given = parser.parse_args()
sys.exit(exit_code_of(lambda: command.main(given.framework, given.output)))
