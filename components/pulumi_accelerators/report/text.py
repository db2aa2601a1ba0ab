"""Formats money and users' text in the same way for every view."""

HOURS_PER_MONTH = 730


def printable(text: str) -> str:
    """Escapes control characters, so that users' text can neither control a terminal nor start a new line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def clipped(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else f"{text[: max_chars - 1]}…"


def hourly(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    # A small CPU machine may cost about a cent an hour, so a third decimal keeps it from looking free.
    return f"${usd:.3f}/h" if 0 < usd < 0.1 else f"${usd:,.2f}/h"


def per_month(hourly_usd: float | None) -> float | None:
    return None if hourly_usd is None else round(hourly_usd * HOURS_PER_MONTH, 2)


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:,.2f}" if 0 < usd < 100 else f"${usd:,.0f}"
