"""Sums of US dollars."""

DIGITS = 9  # after the point, that mean anything


def dollars(amount: float) -> str:
    """To the cent, or to two digits if that would look like nothing."""
    if 0 < amount < 0.01:
        return f"${float(f'{amount:.2g}'):.{DIGITS}f}".rstrip("0")
    return f"${amount:,.2f}"
