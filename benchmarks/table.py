"""Markdown tables that print a row at a time, and the cells that go in them."""

LABEL_WIDTH, CELL_WIDTH = 30, 10


class Table:
    def __init__(self, title: str, *headings: str) -> None:
        self._title, self._headings = title, ("", *headings)
        self._widths = [LABEL_WIDTH, *(max(CELL_WIDTH, len(heading)) for heading in headings)]
        self._begun = False  # A table whose rows are all filtered out prints nothing.

    def add(self, label: str, *cells: str) -> None:
        if not self._begun:
            self._begun = True
            print(f"\n{self._title}\n")
            self.add(*self._headings)
            self.add(*("-" * width for width in self._widths))
        padded = [cell.rjust(width) for cell, width in zip(cells, self._widths[1:], strict=True)]
        print("|", " | ".join([label.ljust(LABEL_WIDTH), *padded]), "|", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def ratio(value: float) -> str:
    return f"{value:.3f}×" if value < 2 else f"{value:.1f}×"


def at_least(value: float, target: float) -> str:
    return _verdict(f"≥ {target:g}", value >= target)


def at_most(value: float, target: float) -> str:
    return _verdict(f"≤ {target:g}", value <= target)


def _verdict(target: str, met: bool) -> str:
    return f"{target} {'met' if met else 'MISSED'}"
