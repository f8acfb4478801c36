"""Every command and option, as Markdown.

argparse's own help is not used, since it changes with the terminal's width and Python's version.
"""

import contextlib
import io
import re
import textwrap
from argparse import SUPPRESS, Action, ArgumentParser
from types import ModuleType

from gresbench import cli
from markdown_table import table

_ON_OTHER_PAGES = {"tf-cnn": "[Its own page](tf-cnn.md#flags) has the flags."}


def commands() -> str:
    rows = ([f"[`{name}`](#{name})", _text(module.HELP)] for name, module in cli._COMMANDS.items())
    sections = (f"## {name}\n\n{_help(name, module)}" for name, module in cli._COMMANDS.items())
    return "\n\n".join([table(["Command", "What it does"], rows), *sections])


def _help(name: str, module: ModuleType) -> str:
    if name in _ON_OTHER_PAGES:
        return _ON_OTHER_PAGES[name]
    if not hasattr(module, "add_arguments"):  # it prints a fixed text
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            module.main(["--help"])
        return f"```text\n{printed.getvalue()}```"
    module.add_arguments(parser := ArgumentParser(add_help=False))
    actions = [action for action in parser._actions if action.help != SUPPRESS]
    words = [_usage(action) for action in actions if action.required or not action.option_strings]
    if len(words) < len(actions):
        words.append("[OPTIONS]")
    parts = [
        f"    gresbench {name} {' '.join(words)}",
        textwrap.fill(parser.description or "", 100),
        table(["Argument", "Meaning"], ([f"`{_typed(a)}`", _meaning(a)] for a in actions)),
        f"```text\n{parser.epilog.strip()}\n```" if parser.epilog else "",
    ]
    return "\n\n".join(filter(None, parts))


def _typed(action: Action) -> str:
    value = action.metavar or "|".join(map(str, action.choices or [action.dest.upper()]))
    value = "" if action.nargs == 0 else f"{value}..." if action.nargs in ("+", "*") else value
    return f"{', '.join(action.option_strings)} {value}".strip()


def _usage(action: Action) -> str:
    return f"[{_typed(action)}]" if action.nargs in ("?", "*") else _typed(action)


def _meaning(action: Action) -> str:
    text = _text((action.help or "").replace("%%", "%"))
    is_repeatable = action.option_strings and action.default == []
    return f"{text}. You can give it several times" if is_repeatable else text


def _text(help_text: str) -> str:
    return re.sub(r"^[a-z]+\b(?![-_])", lambda word: word[0].capitalize(), help_text)
