"""File sizes as people read them."""


def size_text(count: float) -> str:
    """Bytes to three digits, in decimal units."""
    units = ["B", "kB", "MB", "GB", "TB"]
    while round(count) >= 1000 and len(units) > 1:
        count /= 1000
        del units[0]
    return f"{count:.3g} {units[0]}"
