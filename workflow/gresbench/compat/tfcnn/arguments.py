"""Gives absl a command line one flag at a time, since it stops at the first fault."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from absl import flags

from gresbench.core.errors import InputError, suggestion


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def read(values: Any, arguments: list[str]) -> Findings:
    """Fill absl's `FlagValues`. A flag with a bad value keeps the one that it had."""
    try:
        arguments = values.read_flags_from_files(arguments)
    except (flags.Error, ValueError) as error:
        cause = str(error).removeprefix("ERROR:: ")
        raise InputError(
            f"--flagfile needs a text file with a flag on each line: {cause}"
        ) from None

    values.mark_as_parsed()  # even if no flag is good
    findings, unknown, excused = Findings(), [], set()
    for words in _flags_in(values, arguments):
        if not _name(words[0]):
            findings.problems.append(
                f"'{words[0]}' is not a flag; write a switch as --name, --noname or --name=true"
            )
            continue
        try:
            values(["tf-cnn", *words])
        except flags.UnrecognizedFlagError as error:
            unknown.append(error.flagname)
        except (flags.Error, ValueError) as error:
            findings.problems.append(str(error).removeprefix("flag "))
        else:
            if _name(words[0]) == "undefok":
                listed = words[1] if words[1:] else words[0].partition("=")[2]
                excused |= {name.strip() for name in listed.split(",")}

    for name in dict.fromkeys(unknown):
        if {name, name.removeprefix("no")} & excused:
            findings.remarks.append(f"--{name} is unknown, and --undefok says to pass over it")
            continue
        advice = suggestion(name, list(values))
        if not advice.startswith("did"):
            advice = "it may be a fork's, so remove it or see `gresbench tf-cnn --helpfull`"
        findings.problems.append(f"unknown flag --{name}; {advice}")
    return findings


def _name(word: str) -> str:
    """Empty if the word is no flag."""
    return word.lstrip("-").partition("=")[0] if word.startswith("-") else ""


def _flags_in(values: Any, arguments: list[str]) -> Iterator[list[str]]:
    """Each flag, with the next word if that is its value."""
    rest = arguments[::-1]
    while rest:
        word = rest.pop()
        name = _name(word)
        if not name or "=" in word or not rest:
            takes_next = False
        elif name in values:
            # After an unset shell variable, the next flag must not be taken for the value.
            takes_next = not values[name].boolean and not rest[-1].startswith("--")
        else:
            takes_next = name.removeprefix("no") not in values and not rest[-1].startswith("-")
        if word != "--" or rest:
            yield [word, rest.pop()] if takes_next else [word]
