from collections.abc import Iterable, Sequence


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = (" ".join(cell.split()).replace("|", r"\|") for cell in cells)
        return "|" + "".join(f" {cell} |" if cell else " |" for cell in escaped)

    return "\n".join([line(columns), "|" + "---|" * len(columns), *map(line, rows)])
