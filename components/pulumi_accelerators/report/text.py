"""Money, counts and users' text, as every view writes them."""

HOURS_PER_MONTH = 730


def printable(text: str) -> str:
    """Spells out control characters, so that users' text can neither drive a terminal nor start a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def hourly(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    # Small CPU machines cost less than a cent or two, which must not read as free.
    return f"${usd:.3f}/h" if 0 < usd < 0.1 else f"${usd:,.2f}/h"


def per_month(hourly_usd: float | None) -> float | None:
    return None if hourly_usd is None else round(hourly_usd * HOURS_PER_MONTH, 2)


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:,.2f}" if 0 < usd < 100 else f"${usd:,.0f}"
