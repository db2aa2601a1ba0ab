"""Text for a terminal. Users' words go in as `Text`, so Rich never reads them as markup."""

from rich.text import Text

from pulumi_accelerators.plan.describe import counted
from pulumi_accelerators.report.text import printable


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def left_out(number: int, noun: str) -> Text:
    return text(f"… and {counted(number, f'more {noun}')}. --json has them all.", "dim")
