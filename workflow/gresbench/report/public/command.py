"""`gresbench report --public`: makes the copy and its report, and says what to check."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gresbench.core.plurals import plural
from gresbench.report import runs as joining
from gresbench.report import tables, terminal
from gresbench.report.public import folder
from gresbench.report.public.copies import copy
from gresbench.report.public.names import Names
from gresbench.views.rows import frame
from gresbench.views.tables import Tables


def publish(
    runs: Sequence[Path],
    output: Path,
    *,
    with_figures: bool,
    reference: str | None = None,
    margin: float | None = None,
    keep: Collection[str] = (),
    hide: Collection[str] = (),
    details: bool = False,
) -> None:
    """Replaces `output` with the copy and its report, or else leaves it as it was."""
    with folder.replacing(output, runs) as new:
        copies, names = copy(runs, new, keep=keep, hide=hide)
        reference = reference and _reference(reference, runs, copies, names)
        built = _write_report(copies, new, with_figures, reference, margin)
    terminal.show(built, None, output, details=details)
    print(*_to_check(names, keep), sep="\n")


def rebuild(
    copies: Sequence[Path],
    output: Path,
    *,
    with_figures: bool,
    reference: str | None = None,
    margin: float | None = None,
    details: bool = False,
) -> None:
    """The report of a public copy, in its own folder."""
    built = _write_report(copies, output, with_figures, reference, margin)
    terminal.show(built, None, output, details=details)


def _reference(given: str, runs: Sequence[Path], copies: Sequence[Path], names: Names) -> str:
    """It may be given by its private name, or by its public one."""
    private, public = (joining.joined(side).measurements for side in (runs, copies))
    if given not in {measurement.target for measurement in private}:
        return given
    old, new = (dict.fromkeys(m.run for m in side) for side in (private, public))
    run, _, target = given.rpartition("/")
    prefix = f"{dict(zip(old, new, strict=True))[run]}/" if run else ""
    return prefix + names.target(target)


def _write_report(
    copies: Sequence[Path],
    output: Path,
    with_figures: bool,
    reference: str | None,
    margin: float | None,
) -> Tables:
    built = tables.build(*copies, reference=reference, margin=margin)
    if count := len(built.damaged):  # their paths would name this machine's folders
        said = {"file": f"{count} {plural(count, 'file')}", "cause": "names are withheld"}
        built = replace(built, damaged=frame([said], list(said)))
    tables.write(built, output)
    if with_figures:
        from gresbench.report import figures, page  # matplotlib takes a second to load

        page.write(built, output)
        figures.write(built, output)
    return built


def _to_check(names: Names, keep: Collection[str]) -> Iterator[str]:
    """No line holds what is withheld, since people paste this too."""
    if names.kept:
        yield "\nCheck these names before you publish. --hide WORD replaces those that hold WORD."
        yield from (f"  {kind}: {', '.join(sorted(kept))}" for kind, kept in names.kept.items())
    if names.replaced:
        counts = ", ".join(f"{kind} ({len(each)})" for kind, each in names.replaced.items())
        yield f"Names that are now pseudonyms: {counts}. --keep NAME shows one as it is."
    if count := len(names.unlisted_metrics):
        yield f"Left out {count} {plural(count, 'metric')} that no suite lists as public."
    shown = {name.lower() for kept in names.kept.values() for name in kept}
    for name in keep:
        if name.lower() not in shown:
            yield f"--keep {name} changed nothing; give a whole name, as the private report has it."
