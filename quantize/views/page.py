"""The HTML report: one page that holds its own pictures, styles and scripts."""

import json
import math
import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from quantize.color.checkers import CHECKERS

# The pages of every version start alike, and hold their data in the same kind of element.
_START = re.compile(rb"<!doctype html>\s<html lang=\"en\">.{0,400}<title>quantize report<", re.S)
_DATA = re.compile(rb'<script id="(\w+)" type="application/json">([^<]*)</script>')

Entry = dict[str, Any]  # What the page says of one input.


class Page(NamedTuple):
    entries: dict[str, Entry]  # By input.
    options: str | None = None  # As they are typed. A page of version 1 has none.


def page_of(entries: list[Entry], options: str) -> bytes:
    def read(name: str) -> str:
        return Path(__file__).with_name(name).read_text("utf-8")

    parts = {
        "STYLE": f":root {{ --checkers: {CHECKERS}; }}\n{read('page.css')}",
        "SCRIPT": read("compare.js") + read("page.js"),
        "ENTRIES": _json(sorted(entries, key=_rank)),
        "OPTIONS": _json(options),
    }
    return re.sub("|".join(parts), lambda name: parts[name[0]], read("page.html")).encode()


def read_page(path: Path) -> Page:
    """An earlier page. It has no entries if the file is not such a page."""
    try:
        page = path.read_bytes()
        data = dict(_DATA.findall(page)) if _START.match(page) else {}
        entries = {entry["input"]: entry for entry in json.loads(data[b"entries"])}
        return Page(entries, json.loads(data.get(b"options", "null")))
    except (OSError, ValueError, TypeError, KeyError):
        return Page({})


def link_to(target: Path, page: Path) -> str:
    """A relative URL, so that the page and the outputs can move together."""
    try:
        return quote(os.fsencode(Path(os.path.relpath(target, page.parent)).as_posix()))
    except ValueError:  # They are on different drives.
        return target.absolute().as_uri()


def _rank(entry: Entry) -> tuple[float, float, str]:
    """Worst first. The error calls a good dither bad, so it only orders those without a score."""
    return entry.get("score", math.inf), -entry.get("delta_e", 0), entry["input"]


def _json(value: object) -> str:
    # With every "<" escaped, no file name can end the script element that holds the data.
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
