"""A table's cell as HTML. Users' text is escaped here, and the page's script never sees it raw."""

from collections.abc import Mapping

from markupsafe import Markup, escape

from gresbench.views.grid import Entry, Heading

Numbers = Mapping[str, int]  # each target's place in the run, which names its colour and marker


def mark(number: int) -> Markup:
    return Markup(
        f'<svg class="mark t{number}" viewBox="-6 -6 12 12" aria-hidden="true">'
        f'<use href="#m{number}"/></svg>'
    )


def words(item: Entry | Heading, numbers: Numbers) -> Markup:
    text = str(escape(item.text))
    if item.target:
        text = f'<span class="target">{mark(numbers[item.target])}{text}</span>'
    is_searched = isinstance(item, Heading) or item.is_detail_searched
    small = "<small>" if is_searched else '<small class="unsearched">'
    return Markup(f"{text} {small}{escape(item.detail)}</small>" if item.detail else text)


def cell(entry: Entry, heading: Heading, target: str | None, numbers: Numbers) -> str:
    """`target` gives the bar its colour."""
    classes = " ".join(filter(None, ("n" * heading.is_number, entry.kind)))
    attributes = f' class="{escape(classes)}"' if classes else ""
    if entry.order is not None:
        attributes += f' data-order="{entry.order:.6g}"'
    if entry.words:
        attributes += f' data-words="{escape(entry.words)}"'
    if not heading.target:
        attributes += f' data-label="{escape(heading.text)}"'
    bar = _bar(entry, numbers[target]) if target else ""
    return f"<td{attributes}>{bar}{words(entry, numbers)}</td>"


def _bar(entry: Entry, number: int) -> str:
    if entry.bar is None:
        return ""
    bar = f'<i class="bar t{number}" style="width:{entry.bar:.0%}"></i>'
    if entry.whisker is None:
        return bar
    low, high = entry.whisker
    return f'{bar}<i class="span" style="left:{low:.1%};width:{high - low:.1%}"></i>'
