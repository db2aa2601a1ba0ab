"""Styled terminal text. Users' text is wrapped in `Text`, so that Rich never reads it as markup."""

from rich.text import Text

from pulumi_accelerators.plan.describe import counted
from pulumi_accelerators.report.text import printable


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def left_out(number: int, noun: str) -> Text:
    return text(f"… and {counted(number, f'more {noun}')}. --json has them all.", "dim")
