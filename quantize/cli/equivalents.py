"""Answer a habit from pngquant, gifsicle, gifski or ImageMagick with what does the same here.

The words are checked before they are parsed, since `-resize` would be read as `-r -e`, and
`-ordered-dither` as an output file.
"""

import os
import re

from quantize.cli.commands import COMMANDS
from quantize.options.table import Option

# Other programs' options, and what to do in their place.
ADVICE = {
    "--nofs --ordered --no-dither +dither": "leave it out, or give --dither none",
    "--floyd": "use --dither floyd-steinberg, and --dither-strength for a level",
    "-dither": "use --dither diffusion, or --dither none",
    "-ordered-dither": "use --dither ordered",
    "--speed -s --fast --extra -treedepth --color-method": "use --effort fast, normal or best",
    "--ext": "name the output with -o, or replace the input with --in-place",
    "--batch -b": "use --in-place",
    "--posterize -posterize -depth": "give the number of colors with -k, or the colors with "
    "--palette",
    "-colors": "use -k, as in -k 64",
    "-unique-colors --color-info --cinfo": "run 'quantize palette' to list the colors",
    "-remap --use-colormap": "use --palette, which takes an image too",
    "-monochrome": "use --palette bw --dither diffusion",
    "-quantize -colorspace --gamma": "use --space; for grays, use --palette gray16",
    "--change-color --transform-colormap": "use --recolor, with a color for each entry",
    "-Q -quality --lossy -fuzz": "use --quality, as in --quality 70, or --max-size",
    "-O --optimize -layers": "leave it out, as files are always optimized; for smaller ones, "
    "use --quality",
    "-U --unoptimize -coalesce": "leave it out, as frames are always read whole",
    "-strip --no-comments --no-names --no-extensions": "leave it out, as a new file has no "
    "metadata but the DPI; with --in-place, use --strip",
    "-background -flatten -alpha --matte": "use --background, as in --background white",
    "-auto-orient": "leave it out, as images are always turned upright",
    "-W --width --resize-width": "use --resize with a width, as in --resize 480x",
    "-H --height --resize-height": "use --resize with a height, as in --resize x270",
    "--resize-fit -resize -thumbnail -geometry -sample": "use --resize, as in --resize 800x600",
    "--scale -scale": "use --resize with a percentage, as in --resize 50%",
    "--crop -crop -extent": "to crop to a size around the center, use --resize WxH --fit cover",
    "-d --delay -delay": "use --fps; a delay of 10 is --fps 10, and one of 5 is --fps 20",
    "-m --merge --append": "use --animate to join the inputs",
    "--delete": "use --trim START:END, in seconds",
    "-l --loopcount --repeat -loop": "leave it out; an animation plays as often as its input, "
    "and a new one forever",
    "--threads": "use -j",
    "-v --verbose -verbose -I --info": "use --json for all the figures",
    "-w --no-warnings": "use -q",
    "-V": "use --version",
}
_FLAG = r"(?<![\w-])--?[a-z][a-z-]*"


def foreign_habit(command: str, words: list[str]) -> str | None:
    """The first word that another program would take, and what to do in its place."""
    options, rest = _options_of(command), iter(words)
    may_be_value = False  # After a misspelled option, or short ones that are joined, as in -fk.
    for word in rest:
        flag, has_value, value = word.partition("=")
        if word == "--":
            break
        if flag in options:
            if options[flag].metavar and not has_value:
                value = next(rest, "")
            if flag == "--quality" and (span := re.fullmatch(r"(\d+)-(\d+)", value)):
                floor = span[1] if int(span[1]) else span[2]
                return f"--quality takes one number, the lowest score; try --quality {floor}"
        elif re.fullmatch(r"[0-9]{1,3}", word) and not (may_be_value or os.path.lexists(word)):
            return f"there is no file {word}; for that many colors, give -k {word}"
        elif advice := _advice(flag, command):
            return f"there is no option {flag}; {advice}"
        may_be_value = word.startswith("-") and flag not in options
    return None


def _advice(flag: str, command: str) -> str | None:
    if re.fullmatch(r"-[A-Za-z][0-9]+", flag):  # A value that is attached, as in -O3.
        flag = flag[:2]
    options = _options_of(command)
    if flag in options or not flag.startswith(("-", "+")):
        return None
    advice = next((text for flags, text in ADVICE.items() if flag in flags.split()), None)
    if advice is None and f"-{flag}" in (*options, "--help"):
        return f"use -{flag}"
    # The option, or its equivalent, may be one of another command.
    needed = re.findall(_FLAG, advice)[:1] if advice else [flag]
    if all(it in options for it in needed):
        return advice
    homes = [f"'{name}'" for name in COMMANDS if needed[0] in _options_of(name)]
    if not homes:
        return None
    return f"{f'its equivalent, {needed[0]},' if advice else 'it'} is for {' and '.join(homes)}"


def _options_of(command: str) -> dict[str, Option]:
    return {flag: option for option in COMMANDS[command].options for flag in option.flags}
