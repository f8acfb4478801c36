"""The kinds of rule in the allow-lists. A rule gives a stored value's public form."""

from collections.abc import Callable, Mapping
from typing import Any

from gresbench.report.public.names import Names
from gresbench.report.public.words import Words
from gresbench.suites.vocabulary import Allows, Vocabulary, matching, one_of

Rule = Callable[[Any, Names], Any]
Rules = Mapping[str, Rule]
WITHHELD = "withheld"
IS_HASH = matching("[a-z2-7]{12}")  # as `short_hash` gives it


def applied(rule: Rule, value: Any, names: Names) -> Any:
    return value if value is None or value == "" else rule(value, names)


def listed(rules: Rules, given: Mapping[str, Any], names: Names) -> dict[str, Any]:
    """Only the keys that have a rule."""
    return {key: applied(rules[key], value, names) for key, value in given.items() if key in rules}


def part(rules: Rules) -> Rule:
    return lambda given, names: listed(rules, given, names)


def each(rule: Rule) -> Rule:
    return lambda values, names: [applied(rule, value, names) for value in values]


def number(value: Any, names: Names) -> Any:
    """A number or a switch, or lists of them. Text in their place is withheld."""
    if isinstance(value, list | tuple):
        return [number(item, names) for item in value]
    return value if isinstance(value, int | float) else None


def numbers(*keys: str) -> dict[str, Rule]:
    return dict.fromkeys(keys, number)


def of_suite(vocabulary: Vocabulary) -> Rules:
    """For the keys that a suite adds to a record. Their values may nest."""

    def nested(rule: Rule) -> Rule:
        def public(value: Any, names: Names) -> Any:
            if isinstance(value, Mapping):
                return listed(rules, value, names)
            if isinstance(value, list | tuple):
                return [applied(public, item, names) for item in value]
            return rule(value, names)

        return public

    texts = {key: nested(allowing(allows)) for key, allows in vocabulary.texts.items()}
    rules = dict.fromkeys(vocabulary.numbers, nested(number)) | texts
    return rules


def allowing(allows: Allows, kind: str = "value") -> Rule:
    """Any other value gets a pseudonym, so that two of them stay two."""
    return lambda value, names: value if allows(value) else names.of(kind, value)


def choice(*values: str) -> Rule:
    return allowing(one_of(*values))


def shaped(pattern: str) -> Rule:
    return allowing(matching(pattern))


def known(kind: str, allowed: Words) -> Rule:
    return lambda text, names: names.known(kind, str(text), allowed)


def chosen(kind: str) -> Rule:
    return lambda name, names: names.chosen(kind, name)


def pseudonym(kind: str) -> Rule:
    return lambda value, names: names.of(kind, value)


def by(method: Callable[[Names, str], str]) -> Rule:
    return lambda text, names: method(names, str(text))


def withheld(value: Any, _names: Names) -> Any:
    """Says only that there was something."""
    return value and ([WITHHELD] if isinstance(value, list) else WITHHELD)
