"""`quantize palette`: print and save the one palette of the inputs."""

import sys
from typing import Any

from quantize.batch.planning.safety import refuse_standard_output
from quantize.batch.shared import palette_of_files
from quantize.cli.commands import PALETTE_OUTPUT
from quantize.cli.progress import showing_progress
from quantize.cli.terminal import complain, has_color, print_json, printable, swatch
from quantize.options import Options

# In columns: the bar of the most used color, on a terminal.
LONGEST_BAR = 40


def run(
    inputs: list[str],
    output: str | None,
    ignore_background: bool,
    json: bool,
    quiet: bool,
    **keywords: Any,
) -> bool:
    options, file = Options(**keywords), PALETTE_OUTPUT.checked(output)
    refuse_standard_output("output", file)
    with showing_progress(quiet) as bar:
        palette, failures = palette_of_files(inputs, options, bar, file, ignore_background)
    for failure in failures:
        complain(f"{failure.input}: {failure.error}")
        if json:
            print_json(failure.to_dict())
    if palette is None or palette.shares is None:
        return False

    if output:
        palette.save(output, force=options.force)
    shares = palette.shares.tolist()
    if json:
        names = {"names": palette.names} if palette.names else {}
        print_json({"k": len(palette), "palette": palette.hex, "shares": shares} | names)
    elif not (quiet and output):
        _show(palette.hex, shares, palette.names or [""] * len(palette))
    return not failures


def _show(colors: list[str], shares: list[float], names: list[str]) -> None:
    width, largest = max(map(len, colors)), max(shares)
    for color, share, name in zip(colors, shares, names, strict=True):
        line = f"{color:{width}} {share:6.1%}"
        if has_color(sys.stdout):
            line += "  " + swatch(color, " " * (2 + round(LONGEST_BAR * share / largest)))
        print(f"{line}  {printable(name)}" if name else line, flush=True)
