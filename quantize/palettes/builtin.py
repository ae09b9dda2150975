"""The built-in palettes, each written as a user would type its colors."""

from itertools import product


def _grays(count: int) -> str:
    return " ".join(f"{level:02x}" * 3 for level in range(0, 256, 255 // (count - 1)))


PANEL = "eink6"
BUILT_IN = {
    "bw": _grays(2),
    "gray4": _grays(4),
    "gray16": _grays(16),
    "web": " ".join(map("".join, product(("00", "33", "66", "99", "cc", "ff"), repeat=3))),
    "cga": (
        "000000 0000aa 00aa00 00aaaa aa0000 aa00aa aa5500 aaaaaa "
        "555555 5555ff 55ff55 55ffff ff5555 ff55ff ffff55 ffffff"
    ),
    "gameboy": "0f380f 306230 8bac0f 9bbc0f",
    "pico8": (
        "000000 1d2b53 7e2553 008751 ab5236 5f574f c2c3c7 fff1e8 "
        "ff004d ffa300 ffec27 00e436 29adff 83769c ff77a8 ffccaa"
    ),
    # The pure colors that six-ink e-paper drivers expect, not the duller inks themselves.
    PANEL: "000000 ffffff ffff00 ff0000 0000ff 00ff00",
}
