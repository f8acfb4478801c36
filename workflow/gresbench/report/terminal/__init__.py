"""What `gresbench report` and the end of a run print: one screen, with the answer first."""

import io
import itertools
from collections.abc import Iterable
from pathlib import Path

from rich.console import Console

from gresbench.core.plurals import counted
from gresbench.report import answers, purchase
from gresbench.report.terminal import figures, listings, offers, problems, screen
from gresbench.report.terminal.screen import HEIGHT, WIDTH, Block, with_short_names, wrapped
from gresbench.views.listing import Listing
from gresbench.views.rows import Row
from gresbench.views.tables import Tables

_NARROWEST, _WIDTH_OF_A_LOG, _UNWRAPPED, _LONGEST_SENTENCE = 60, 200, 10_000, 5
_NOT_WRITTEN = (
    "The report was not written in full, so its files may be old or missing. "
    "Fix the cause, and run `gresbench report` again."
)


def show(tables: Tables, run: Path | None, output: Path | None, *, details: bool = False) -> None:
    """`run` is None if several are joined, and `output` if the report could not be written."""
    console = Console(markup=False, highlight=False, emoji=False)
    if details:
        width = max(console.width, _NARROWEST) if console.is_terminal else _WIDTH_OF_A_LOG
        every = _drawn(listings.every(tables), tables, width)
        width = width if console.is_terminal else _UNWRAPPED  # so that grep finds a whole sentence
        blocks = _blocks(tables, run, width, every, is_brief=False)
        lines = [line for block in blocks for line in block.lines(len(block.items))]
        lines += _ending(output, width, is_whole=True)
    else:
        width = max(min(console.width, WIDTH), _NARROWEST) if console.is_terminal else WIDTH
        lines = _one_screen(tables, run, output, width)
    for at, (before, line) in enumerate(itertools.pairwise(lines)):
        console.print(line, style="bold" if at and not before else None, soft_wrap=True)


def _one_screen(tables: Tables, run: Path | None, output: Path | None, width: int) -> list[str]:
    """Everything if that fits. Each block starts with a gap, and the first gap is not printed."""
    choices, listed = [figures.rates(tables, width)], list(listings.every(tables))
    if sum(len(rows) for _, rows in listed) < HEIGHT:
        every = _drawn(listed, tables, width)
        if 0 < screen.height([every]) <= HEIGHT // 3:  # such as AI-Benchmark's scores
            choices.insert(0, every)
        blocks = _blocks(tables, run, width, every, is_brief=False)
        lines = [line for block in blocks for line in block.lines(len(block.items))]
        if len(lines := lines + _ending(output, width, is_whole=True)) <= HEIGHT + 1:
            return lines
    ending = _ending(output, width, is_whole=False)
    room = HEIGHT + 1 - len(ending)
    for rates, is_brief in itertools.product(choices, (False, True)):
        blocks = _blocks(tables, run, width, rates, is_brief=is_brief)
        if screen.height(blocks) <= room:
            break
    else:
        rates = choices[-1] if tables.offers and choices[-1].items else choices[0]
        blocks = _blocks(tables, run, width, rates, is_brief=True)
    if screen.height(blocks) > room and len(tables.overall) and len(rates.items) > HEIGHT // 4:
        blocks.remove(rates)  # beside a ranking, the first few of many rates say little
    return [line for lines in screen.fitted(blocks, room) for line in lines] + ending


def _blocks(
    tables: Tables, run: Path | None, width: int, rates: Block, *, is_brief: bool
) -> list[Block]:
    to_buy = purchase.sentences(tables)
    sentences, most = [*to_buy, *answers.headline(tables)], None
    if is_brief:
        targets = set(tables.measurements["target"])
        sentences, most = [with_short_names(each, targets) for each in sentences], _LONGEST_SENTENCE
    answer = Block(
        [wrapped(sentence, width, most=most) for sentence in sentences],
        lambda count: f"and {counted(count, 'more answer')}",
        kept=1,
        share=12 if to_buy else 4,
        whole_within=HEIGHT // 3 if to_buy else HEIGHT // 5,
    )
    return [
        answer,
        offers.table(tables, width, is_brief=is_brief),
        figures.ranking(tables, width),
        rates,
        problems.findings(tables, width, is_brief=is_brief),
        problems.caveats(tables, width, is_brief=is_brief),
        problems.failures(tables, run, width, is_brief=is_brief),
    ]


def _drawn(each: Iterable[tuple[Listing, list[Row]]], tables: Tables, width: int) -> Block:
    text = io.StringIO()
    console = Console(file=text, width=width, color_system=None, markup=False, emoji=False)
    for listing, rows in each:
        listings.draw(console, listing, rows, tables)
    lines = [line.rstrip() for line in text.getvalue().splitlines()[1:]]
    return Block([lines] if lines else [], lambda _: "The tables of figures do not fit here.")


def _ending(output: Path | None, width: int, *, is_whole: bool) -> list[str]:
    rest = "For every table, caveat and failure, run `gresbench report` with --details."
    lines = wrapped(f"Results are in {output}/" if output else _NOT_WRITTEN, width)
    return ["", *lines, *([] if is_whole else wrapped(rest, width))]
