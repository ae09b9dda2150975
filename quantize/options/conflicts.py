"""The options that cannot go together, whatever the input and the files that they name."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from quantize.errors import OptionError
from quantize.options.table import Options


class Conflict(NamedTuple):
    options: tuple[str, ...]  # The keywords of all that `applies` looks at.
    explanation: str
    applies: Callable[[Options], object]


_BUDGETS = ("quality", "max_error", "max_size")

# fmt: off
DITHERED_SVG = Conflict(("format", "dither"),
    "SVG holds shapes, and a dither has none; leave it out, or use PNG",
    lambda o: o.format == "svg" and o.names_dither)

CONFLICTS = (
    Conflict(("fit", "resize"),
        "fit needs a box to fit in; add resize with both sides, such as 800x480",
        lambda o: o.fit in ("inside", "cover") and not (o.scaling.width and o.scaling.height)),
    Conflict(("fit", "resize"),
        "fit scale-down needs a size to stay within; add resize, such as 800x or 800x480",
        lambda o: o.fit == "scale-down" and not (o.scaling.width or o.scaling.height)),
    Conflict(_BUDGETS,
        "quality, max-error and max-size each choose the number of colors; give one of them",
        lambda o: o.budgets > 1),
    Conflict(("k", *_BUDGETS),
        "k=auto and a budget each choose the number of colors; give one of them",
        lambda o: o.k == "auto" and o.budgets),
    Conflict(("dither_strength", "dither"),
        "dither-strength needs a dither method; add one, such as diffusion",
        lambda o: o.dither_strength is not None and not o.names_dither),
    Conflict(("despeckle", "dither"), "despeckle would erase the dither pattern; give one of them",
        lambda o: o.despeckle and o.names_dither),
    Conflict(("smooth", "dither"), "smooth would erase the dither pattern; give one of them",
        lambda o: o.smooth and o.names_dither),
    Conflict(("outline", "dither"), "outline would erase the dither pattern; give one of them",
        lambda o: o.outline and o.names_dither),
    DITHERED_SVG,
    Conflict(("recolor", "palette", "k", *_BUDGETS),
        "recolor needs a known number of colors; give k as a number, or a palette",
        lambda o: o.recolor is not None and o.palette is None and (o.k == "auto" or o.budgets)),
    Conflict(("recolor", "palette", "keep"),
        "recolor would replace the kept colors; leave out keep, and list them in recolor",
        lambda o: o.recolor is not None and o.palette is None and o.keep),
    Conflict(("palette", "attempts", "seed"),
        "a given palette leaves nothing to chance; leave out seed and attempts",
        lambda o: o.palette is not None and (o.attempts > 1 or o.seed > 0)),
    Conflict(("keep", "mask", "smooth", "palette", "k", *_BUDGETS),
        "keep and mask steer the choice of colors, but the palette is used whole; "
        "add k to choose among its colors",
        lambda o: o.uses_whole_palette and (o.keep or (o.mask is not None and not o.smooth))),

    Conflict(("in_place", "output"), "in-place writes over the inputs; leave out the output",
        lambda o: o.in_place and o.output),
    Conflict(("strip", "in_place"),
        "strip is for in-place, as no other output keeps text or comments; leave it out",
        lambda o: o.strip and not o.in_place),
    Conflict(("in_place", "skip_existing"),
        "in-place replaces the files that skip-existing keeps; give one of them",
        lambda o: o.in_place and o.skip_existing),
    Conflict(("in_place", "animate"),
        "animate makes one new file of all the inputs; leave out in-place",
        lambda o: o.in_place and o.animate),
    Conflict(("in_place", "fps", "trim"),
        "in-place would drop more frames on every run; with fps or trim, give an output",
        lambda o: o.in_place and (o.fps or o.trim is not None)),
    Conflict(("in_place", "k", "palette", "recolor", *_BUDGETS),
        "in-place replaces originals; give k, palette, or a budget such as quality",
        lambda o: o.in_place and not (o.k or o.budgets) and o.palette is o.recolor is None),
    Conflict(("in_place", "format"),
        "in-place keeps each file's format, and no input is SVG; give an output",
        lambda o: o.in_place and o.format == "svg"),
    Conflict(("in_place", "resize"),
        "in-place would scale the files again on every run; "
        "give resize a size such as 800x, not a percentage",
        lambda o: o.in_place and o.scaling.factor),
    Conflict(("in_place", "shared_palette"),
        "in-place may skip files, which would then not share the palette; "
        "save one with `quantize palette`, and give that",
        lambda o: o.in_place and o.shared_palette),
    Conflict(("force", "skip_existing"),
        "force replaces the files that skip-existing keeps; give one of them",
        lambda o: o.force and o.skip_existing),
    Conflict(("output", "skip_existing", "skip_if_larger"),
        "a skipped file would leave standard output empty; name an output file",
        lambda o: o.output == "-" and (o.skip_existing or o.skip_if_larger)),
    Conflict(("shared_palette", *_BUDGETS),
        "a budget picks colors for each image, shared-palette for all; give one of them",
        lambda o: o.shared_palette and o.budgets),
    # It is usually an unset shell variable, which was meant to protect some files.
    Conflict(("exclude",), "a pattern to exclude is empty; give one such as 'vendor' or '*.9.png'",
        lambda o: "" in o.exclude or "./" in o.exclude),
)

# These hold too where only a palette is made.
PALETTE_CONFLICTS = (
    Conflict(("smooth", "despeckle", "outline", *_BUDGETS),
        "smooth, despeckle, outline and budgets need a remapped image; use quantize",
        lambda o: o.shapes_regions or o.budgets),
)

# These hold too in a sweep.
SWEEP_CONFLICTS = (
    Conflict(("recolor", "palette"),
        "a sweep changes the number of colors; recolor needs a palette there",
        lambda o: o.recolor is not None and o.palette is None),
    Conflict(_BUDGETS, "a sweep compares counts, and a budget would choose one; leave it out",
        lambda o: o.budgets),
    Conflict(("k",), "a sweep takes a list of counts, such as [4, 8, 16], in place of k",
        lambda o: o.k not in (None, "auto")),
    Conflict(("outline",), "a sweep writes no outline; give outline=True to shape its regions",
        lambda o: o.outline_file),
)
# fmt: on


def check_conflicts(options: Options, conflicts: Iterable[Conflict] = CONFLICTS) -> None:
    for conflict in conflicts:
        if conflict.applies(options):
            raise OptionError(conflict.explanation, conflict.options)
