"""The tables of options and conflicts say what the library and the command do."""

import json
import math
import pickle

import numpy as np
import pytest
from batch_helpers import cli_fixture, contents, in_empty_folder_fixture, picture  # noqa: F401
from scenes import photo

from quantize import OptionError, extract_palette, quantize, quantize_files, sweep
from quantize.options import OPTIONS, Options
from quantize.options.conflicts import CONFLICTS, PALETTE_CONFLICTS, SWEEP_CONFLICTS
from quantize.options.keywords import FileKeywords
from quantize.options.table import SECTIONS

# For each conflict in turn, a command line that has it.
LINES = """
    --fit cover --resize 9x
    --fit scale-down --resize 50%
    --quality 80 --max-error 2
    -k auto --max-size 9KB
    --dither-strength 0.5 --dither none
    --despeckle 4 --dither ordered
    --smooth 0.5 --dither ordered
    --outline o.svg --dither ordered
    -o b.svg --dither ordered
    --recolor bw --quality 80
    --recolor bw --keep red
    --palette bw --seed 1
    --palette bw --mask a.png
    --in-place -k 2 -o b.png
    --strip
    --in-place -k 2 --skip-existing
    --in-place -k 2 --animate
    --in-place -k 2 --trim :1
    --in-place
    --in-place -k 2 --format svg
    --in-place -k 2 --resize 50%
    --in-place -k 2 --shared-palette
    --force --skip-existing
    -o - --skip-if-larger --dry-run
    --shared-palette --max-error 2
    --exclude=
""".strip().splitlines()


def test_the_typed_keywords_are_the_options():
    # The library's functions name these two as parameters.
    assert FileKeywords.__annotations__.keys() == OPTIONS.keys() - {"k", "output"} | {"colors"}


def test_a_page_can_list_the_options_as_data():
    for name, option in OPTIONS.items():
        assert option.flags[-1] == "--" + ("colors" if name == "k" else name.replace("_", "-"))
        assert option.section in SECTIONS and option.help and "{" not in option.help
        assert json.dumps([option.default, option.kind.name, option.kind.choices])
        assert getattr(Options(), name) == option.default
        assert all(getattr(Options(**{name: it}), name) == it for it in option.kind.choices)


@pytest.mark.parametrize("name", [name for name, it in OPTIONS.items() if it.kind.range])
def test_a_range_holds_to_its_very_ends(name):
    kind = OPTIONS[name].kind
    step = 1 if kind.name == "whole" else 1e-6
    for end, outward in zip(kind.range, (-step, step), strict=True):
        if end != math.inf:
            assert getattr(Options(**{name: end}), name) == end
            with pytest.raises(OptionError, match=f"^{name.replace('_', '-')} must be") as raised:
                Options(**{name: end + outward})
            assert raised.value.options == (name,)


@pytest.mark.parametrize(("conflict", "line"), list(zip(CONFLICTS, LINES, strict=True)), ids=LINES)
def test_each_conflict_is_wrong_usage_and_is_explained(cli, conflict, line):
    picture("a.png")
    ran = cli(f"a.png {line}")
    assert (ran.status, ran.err) == (2, f"quantize: {conflict.explanation}\n")
    assert list(contents(".")) == ["a.png"]


def test_a_conflict_names_exactly_the_options_that_it_looks_at():
    seen = set()

    class Watched(Options):
        def __getattribute__(self, name):
            seen.add(name)
            return super().__getattribute__(name)

    switches = {name: True for name, it in OPTIONS.items() if it.kind.name == "switch"}
    values = {"fit": "cover", "k": "auto", "dither_strength": 1, "despeckle": 2, "smooth": 1}
    values |= {"outline": True, "format": "svg", "recolor": "bw", "output": "-"}
    others = {"palette": "bw", "mask": "m.png", "fit": "scale-down", "output": "-"}
    given = [Watched(**it) for it in (switches, values, others, {"recolor": "bw"})]
    for conflict in (*CONFLICTS, *PALETTE_CONFLICTS, *SWEEP_CONFLICTS):
        seen.clear()
        for options in given:
            conflict.applies(options)
        assert seen & OPTIONS.keys() == set(conflict.options), conflict.explanation


@pytest.mark.parametrize(
    ("call", "keywords", "involved"),
    [
        (quantize, {"smooth": 1, "dither": "ordered"}, {"smooth", "dither"}),
        (quantize, {"k": 1, "keep": ["red", "blue"]}, {"k", "keep"}),
        (quantize, {"fps": 5}, {"fps", "trim"}),
        (quantize_files, {"force": True, "skip_existing": True}, {"force", "skip_existing"}),
        (extract_palette, {"despeckle": 2}, set(PALETTE_CONFLICTS[0].options)),
        (sweep, {"k": 4}, {"k"}),
    ],
)
def test_an_error_names_the_options_involved(in_empty_folder, call, keywords, involved):
    with pytest.raises(OptionError) as raised:
        call(picture("a.png"), **keywords)
    assert set(pickle.loads(pickle.dumps(raised.value)).options) == involved


def test_an_option_for_files_is_not_ignored_for_one_image():
    with pytest.raises(OptionError, match="no option 'in_place'"):
        quantize(b"", in_place=True)


def test_a_budget_compresses_harder_than_its_effort_alone():
    pixels = photo()[:96, :128]
    small = quantize(pixels, 64, max_size="1MB", dither="none", effort="fast")
    plain = quantize(small.to_array(), palette=small.palette, effort="fast")
    assert np.array_equal(plain.indices, small.indices)
    assert len(small.encode()) < len(plain.encode())
