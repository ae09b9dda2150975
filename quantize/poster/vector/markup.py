"""The pieces of SVG text that pictures, layers and outline sheets share."""

import re
from pathlib import Path

from quantize.color.pixels import Colors

# Every file starts so, and has the mark after its first tag. Saving from an editor changes that.
START = '<svg xmlns="http://www.w3.org/2000/svg"'
MARK = "<!--quantize-->"
# This many bytes are enough to hold both.
START_BYTES = 400
MM_PER_INCH = 25.4


def document(attributes: str, lines: list[str]) -> bytes:
    return "\n".join([f"{START} {attributes}>{MARK}", *lines, "</svg>\n"]).encode()


def is_own_svg(path: Path) -> bool:
    """Whether the file starts as a `document` does."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return re.match(f"{START} [^>]*>{MARK}".encode(), file.read(START_BYTES)) is not None
    except OSError:
        return False


def number(value: float, digits: int = 2) -> str:
    return f"{value:.{digits}f}".rstrip("0").rstrip(".")


def fill(color: Colors) -> str:
    """The attributes for one RGBA color."""
    opacity = f' fill-opacity="{number(color[3] / 255, 3)}"' * int(color[3] < 255)
    return f'fill="#{color[:3].tobytes().hex()}"{opacity}'
