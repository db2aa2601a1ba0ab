"""Figures as Markdown, printed as they come."""

from collections.abc import Iterable

Row = tuple[str, ...]


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def show(header: Row, rows: Iterable[Row]) -> None:
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
