from argparse import Namespace

from gresbench.selftest.arguments import HELP, add_arguments

__all__ = ["HELP", "add_arguments", "main"]


def main(arguments: Namespace) -> int:
    from gresbench.selftest import command, installed

    return command.main(arguments.framework, arguments.output, installed.find_python)
