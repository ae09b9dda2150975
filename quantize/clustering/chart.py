"""The elbow's curve as SVG, for notebooks.

A notebook shows SVG as an image, which cannot see the theme. So the background is clear, and each
color is a middle tone that stands out from both white and near black.
"""

import numpy as np

from quantize.jit import Doubles1

INK, LINE, KNEE = "#7b7b7b", "#2f7de1", "#d9570f"
WIDTH, HEIGHT = 480, 260
LEFT, RIGHT, TOP, BOTTOM = 72, 436, 32, 216  # Of the plot, which leaves room for the labels.
# More labels than this on the k axis would touch, and so would more dots.
MAX_TICKS, MAX_DOTS = 16, 48
# A curve that falls by more than this factor would hide its later bends on a linear axis.
MAX_LINEAR_RANGE = 100


def elbow_svg(curve: Doubles1, k: int) -> str:
    count, high, low = len(curve), float(curve.max()), float(curve.min())
    if is_log := low > 0 and high > MAX_LINEAR_RANGE * low:
        heights, levels = np.log(curve / low) / np.log(high / low), np.geomspace(low, high, 3)
    else:
        heights, levels = curve / (high or 1), np.linspace(0, high or 1, 3)
    xs = LEFT + (np.arange(count) + 0.5) * (RIGHT - LEFT) / count
    places = list(zip(xs.round(1), (BOTTOM - heights * (BOTTOM - TOP)).round(1), strict=True))

    shapes = [_text(LEFT, 16, "sum of squared distances" + ", log scale" * is_log, "start")]
    for level, y in zip(levels, np.linspace(BOTTOM, TOP, len(levels)), strict=True):
        shapes.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="{INK}" stroke-opacity=".35"/>')
        shapes.append(
            _text(LEFT - 8, y + 4, f"{level:,.0f}" if 100 <= level < 1e6 else f"{level:.3g}", "end")
        )
    step = -(-count // MAX_TICKS)
    shapes += [_text(places[n][0], BOTTOM + 18, n + 1) for n in range(step - 1, count, step)]
    shapes.append(_text((LEFT + RIGHT) / 2, HEIGHT - 8, "number of clusters, k"))

    line = " ".join(f"{x},{y}" for x, y in places)
    shapes.append(f'<polyline points="{line}" fill="none" stroke="{LINE}" stroke-width="2"/>')
    if count <= MAX_DOTS:
        shapes += [f'<circle cx="{x}" cy="{y}" r="3" fill="{LINE}"/>' for x, y in places]
    x, y = places[k - 1]
    shapes += [
        f'<path d="M{x} {y}V{BOTTOM}" stroke="{KNEE}" stroke-dasharray="3"/>',
        f'<circle id="knee" cx="{x}" cy="{y}" r="6" fill="{KNEE}"/>',
        # The curve falls to the right, so the space above it on that side is free.
        f'<text x="{min(x + 10, WIDTH - 56):.1f}" y="{max(y - 12, TOP + 16):.1f}" fill="{KNEE}"'
        f' font-size="15" font-weight="bold">k = {k}</text>',
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}"'
        f' viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="12" fill="{INK}"'
        f' role="img"><title>The elbow is at k = {k}</title>{"".join(shapes)}</svg>'
    )


def _text(x: float, y: float, words: object, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'
