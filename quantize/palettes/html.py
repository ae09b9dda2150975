"""A palette as a notebook shows it. Styles are inline, since notebooks drop style sheets."""

from collections.abc import Sequence
from html import escape

import numpy as np
from numpy.typing import NDArray

from quantize.color.checkers import CHECKERS

# A longer palette gets small swatches, whose labels show on hover, or it would fill many screens.
MAX_LABELED = 64
# Jupyter would take the text between two dollar signs for a formula.
_NO_MATH = "tex2jax_ignore mathjax_ignore"
_EDGE = "border:1px solid #8886;border-radius:5px"


def swatches_html(
    hexes: Sequence[str], names: Sequence[str] | None, shares: NDArray[np.float64] | None
) -> str:
    labels = [hexes]
    if names is not None:
        labels.append([escape(name) for name in names])
    if shares is not None:
        labels.insert(1, [f"{share:.1%}" for share in shares])
    is_labeled = len(hexes) <= MAX_LABELED
    cells = "".join(map(_labeled if is_labeled else _small, zip(*labels, strict=True)))
    layout = "gap:8px" if is_labeled else "max-width:640px"
    return f'<div class="{_NO_MATH}" style="display:flex;flex-wrap:wrap;{layout}">{cells}</div>'


def _labeled(labels: tuple[str, ...]) -> str:
    lines = "".join(f"<div>{label}</div>" for label in labels)
    return (
        '<div style="width:76px;font:12px/1.4 monospace;overflow-wrap:anywhere">'
        f'<div style="height:44px;margin-bottom:3px;{_EDGE};{_fill(labels[0])}"></div>{lines}</div>'
    )


def _small(labels: tuple[str, ...]) -> str:
    return f'<i title="{" ".join(labels)}" style="padding:10px;{_fill(labels[0])}"></i>'


def _fill(color: str) -> str:
    is_opaque = len(color) == len("#rrggbb")
    return f"background:{color if is_opaque else f'linear-gradient({color} 0 0),{CHECKERS}'}"
