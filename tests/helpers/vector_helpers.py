"""Scenes, a parser and two renderers for the tests of SVG."""

import io
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import resvg_py
from browser import CHROMIUM_FLAGS
from PIL import Image

from quantize import Palette, quantize

SVG = "{http://www.w3.org/2000/svg}"
# Each has a channel that the other two lack, so a drawn pixel tells how much of each it shows.
PRIMARIES = np.array([[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255]], np.uint8)


def patches(seed, shape, k, size):
    """Labels in rounded patches that are about `size` pixels across."""
    random = np.random.default_rng(seed)
    coarse = random.random((k, shape[0] // size + 2, shape[1] // size + 2), np.float32)
    fields = [Image.fromarray(it).resize(shape[::-1], Image.Resampling.BICUBIC) for it in coarse]
    return np.argmax(fields, axis=0).astype(np.uint8)


def result_of(labels, colors=PRIMARIES, **options):
    """A result whose indices are the labels."""
    colors = np.asarray(colors, np.uint8)
    return quantize(colors[labels.astype(int)], palette=Palette(colors), **options)


def rings_of(path):
    """Each subpath as a list of (letter, end point), in the path's own units."""
    rings, point = [], np.zeros(2)
    for letter, text in re.findall(r"([a-z])([^a-z]*)", path):
        numbers = np.array(re.findall(r"-?\d+", text), float)
        if letter == "z":
            point = rings[-1][0][1]
            continue
        for step in numbers.reshape(-1, {"h": 1, "v": 1, "q": 4}.get(letter, 2)):
            point = point + {"h": (step[0], 0), "v": (0, step[0])}.get(letter, step[-2:])
            if letter == "m":
                rings.append([])
            rings[-1].append((letter, point))
            letter = "l" if letter == "m" else letter
    return rings


def shapes_of(data):
    """Each group's rings by its fill, with points in pixels, for a picture without a DPI."""
    root = ElementTree.fromstring(data)
    scale = float(root.get("width")) / float(root.get("viewBox").split()[2])
    return {
        group.get("fill"): [
            [(letter, point * scale) for letter, point in ring]
            for path in group
            for ring in rings_of(path.get("d"))
        ]
        for group in root
    }


def resvg(data, width, height):
    """RGBA, as whole numbers that do not overflow."""
    png = resvg_py.svg_to_bytes(
        svg_string=data.decode(), width=width, height=height, dpi=96, skip_system_fonts=True
    )
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"), int)


@pytest.fixture(name="browser_page")
def browser_page_fixture():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "the browser tests need chromium on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        yield browser.new_page(offline=True)
        browser.close()


@pytest.fixture(name="draw", params=["resvg", pytest.param("chromium", marks=pytest.mark.browser)])
def draw_fixture(request):
    if request.param == "resvg":
        return resvg
    page = request.getfixturevalue("browser_page")

    def draw(data, width, height):
        page.set_viewport_size({"width": width, "height": height})
        style = (
            f"<style>*{{margin:0}}svg{{display:block;width:{width}px;height:{height}px}}</style>"
        )
        page.set_content(style + data.decode())
        png = page.screenshot(omit_background=True)
        return np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"), int)

    return draw
