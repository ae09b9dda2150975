"""The report: its data without a browser, and its behavior in one."""

import json
import os
import re
import shutil
from base64 import b64decode
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from batch_helpers import contents, in_empty_folder_fixture, picture, pictures  # noqa: F401
from PIL import Image

from quantize import QuantizeError, quantize_files
from quantize.batch import report
from quantize.batch.settings import Settings

pytestmark = pytest.mark.usefixtures("in_empty_folder")

MARKUP = "in/<!--<script><img src=x onerror=\"document.title='run'\">&amp;</script>.png"
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def entries_of(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', Path(path).read_text())[1])


def test_entries_are_worst_first_and_include_failures():
    pictures("in", 5)[2].write_bytes(b"bad")
    outcomes = list(quantize_files("in", k=3, report="r.html", measure=False))
    entries = entries_of("r.html")
    errors = sorted(it.score for it in outcomes if not it.error)
    assert [entry.get("score") for entry in entries] == [*errors, None]
    assert entries[-1] == outcomes[2].to_dict()


def test_thumbnails_show_the_input_and_the_output():
    picture("a.png", size=(1280, 64))
    list(quantize_files("a.png", palette=["black"], report="r.html"))
    urls = entries_of("r.html")[0]["thumbnails"]
    before, after = (Image.open(BytesIO(b64decode(url.partition(",")[2]))) for url in urls)
    assert before.size == after.size == (640, 32)
    assert np.mean(before) == pytest.approx(np.mean(Image.open("a.png")), abs=2)
    assert np.max(after) == 0


@pytest.mark.parametrize("size", [(40, 30), (5, 4)])
@pytest.mark.parametrize(
    "options",
    [{"quality": 60}, {"max_size": 900}, {"max_error": 3}, {"effort": "best"}, {"format": "svg"}],
)
def test_every_search_leaves_the_source_for_the_previews(size, options):
    (outcome,) = quantize_files(picture("a.png", size=size), report="r.html", **options)
    before = Image.open(BytesIO(b64decode(outcome.thumbnails[0].partition(",")[2])))
    assert np.array_equal(before, Image.open("a.png"))


def test_a_report_is_replaced_only_with_force():
    Path("r.html").write_text("precious")
    with pytest.raises(QuantizeError, match="exists"):
        list(quantize_files(picture("a.png"), report="r.html"))
    assert Path("r.html").read_text() == "precious"
    assert not Path("a-quantized.png").exists()
    list(quantize_files("a.png", report="r.html", force=True))
    assert len(entries_of("r.html")) == 1


def test_a_rerun_finds_its_own_report_and_any_other_run_is_refused_before_the_work():
    paths = pictures("in", 4)
    paths[0].write_bytes(b"bad")
    paths[1].write_bytes(paths[1].read_bytes()[:900])
    for _ in range(2):
        list(quantize_files(paths, k=3, report="r.html"))
    for inputs, k in ((paths, 4), (paths[1:], 3), ([*paths, picture("new.png")], 3)):
        with pytest.raises(QuantizeError, match="exists"):
            quantize_files(inputs, k=k, report="r.html")


def resume(paths, **keywords):
    """Run again with skip_existing, and return the number of files that were quantized."""
    totals = []
    keywords |= {"skip_existing": True, "progress": lambda *counts: totals.append(counts[2])}
    list(quantize_files(paths, "out", report="r.html", **keywords))
    return max(totals, default=0)


def test_resuming_brings_the_report_up_to_date_and_redoes_only_what_it_lacks():
    paths = pictures("in", 4)
    list(quantize_files("in", "out", report="whole.html"))
    shutil.rmtree("out")
    good = paths[1].read_bytes()
    paths[1].write_bytes(b"bad")
    picture("in/deleted.png").write_bytes(b"bad")
    assert resume("in") == 3
    assert sum("error" in entry for entry in entries_of("r.html")) == 2

    paths[1].write_bytes(good)
    Path("in/deleted.png").unlink()
    assert resume("in") == 1
    assert Path("r.html").read_bytes() == Path("whole.html").read_bytes()
    assert resume("in") == 0


def test_the_report_drops_the_figures_of_an_output_that_was_replaced():
    picture("a.png")
    resume("a.png", format="bmp")
    size = Path("out/a.bmp").stat().st_size
    list(quantize_files("a.png", "out", format="bmp", space="srgb", force=True))
    os.utime("out/a.bmp", (Path("r.html").stat().st_mtime + 5,) * 2)
    assert Path("out/a.bmp").stat().st_size == size
    resume("a.png", format="bmp")
    assert list(entries_of("r.html")[0]) == ["input", "output", "skipped"]


def test_resuming_replaces_no_page_but_a_report_on_the_same_inputs():
    paths = pictures("in", 3)
    resume(paths[:2])
    for page in (Path("r.html").read_bytes(), b"precious", b"[]"):
        Path("r.html").write_bytes(page)
        for inputs in (paths[2:], paths[1:]):
            with pytest.raises(QuantizeError, match="not a report on these inputs"):
                resume(inputs)
        assert (Path("r.html").read_bytes(), len(contents("out"))) == (page, 2)


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "the browser tests need chromium on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page(offline=True)
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda it: it.url.endswith("/r.html") or faults.append(it.url))
        yield page
        browser.close()
    assert not faults


@pytest.mark.browser
@pytest.mark.skipif(os.name == "nt", reason="needs < and > in a file name")
def test_the_page_shows_names_as_text_worst_first(page):
    pictures("in", 2), picture(MARKUP, 7)
    Path("in/<b>bad.png").write_bytes(b"bad")
    outcomes = list(quantize_files("in", k=3, report="r.html", recursive=True))
    page.goto(Path("r.html").absolute().as_uri())

    done = sorted((it for it in outcomes if not it.error), key=lambda it: it.score)
    assert page.locator(".card .name").all_inner_texts() == [str(it.input) for it in done]
    assert MARKUP in page.inner_text("#done")
    assert page.inner_text("#failed .name") == "in/<b>bad.png"
    assert page.title() == "quantize report"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [40] * 6

    card = page.locator(".card").first
    swatches = card.locator(".palette i").evaluate_all("all => all.map(swatch => swatch.title)")
    assert swatches == done[0].palette.hex


@pytest.mark.browser
def test_the_slider_moves_between_before_and_after(page):
    Image.new("RGB", (60, 30), "white").save("a.png")
    list(quantize_files("a.png", palette=["black"], report="r.html"))
    page.goto(Path("r.html").absolute().as_uri())
    for position, lightness in ((0, 0), (25, 0.25), (100, 1)):
        page.locator(".compare input").fill(str(position))
        shot = Image.open(BytesIO(page.locator(".compare").screenshot())).convert("L")
        assert np.mean(np.asarray(shot)[50]) / 255 == pytest.approx(lightness, abs=0.03)


@pytest.mark.browser
def test_ten_thousand_files_are_paged_and_can_be_searched(page):
    (outcome,) = quantize_files(picture("a.png"), report="one.html")
    many = (replace(outcome, input=Path(f"{n:05}.png"), score=-n / 100) for n in range(10_000))
    list(report.Report(Path("r.html"), [], Settings()).record(many))
    page.goto(Path("r.html").absolute().as_uri())

    names = page.locator(".card .name")
    shown = names.count()
    assert shown < 100
    assert names.first.inner_text() == "09999.png"
    page.click("#done button")
    assert names.count() == 2 * shown
    page.fill("#filter", "00042")
    assert names.all_inner_texts() == ["00042.png"]
