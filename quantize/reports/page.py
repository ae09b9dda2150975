"""The HTML report: one page that holds its own pictures."""

import json
import math
from pathlib import Path
from typing import Any

_TEMPLATE = Path(__file__).with_name("page.html")
_PLACEHOLDER = b"ENTRIES"

Entry = dict[str, Any]  # What the page says of one input.


def page_of(entries: list[Entry]) -> bytes:
    worst_first = sorted(entries, key=lambda entry: (entry.get("score", math.inf), entry["input"]))
    # With every "<" escaped, no file name can end the script element that holds the data.
    data = json.dumps(worst_first, separators=(",", ":")).replace("<", "\\u003c")
    return _TEMPLATE.read_bytes().replace(_PLACEHOLDER, data.encode())


def read_entries(path: Path) -> dict[str, Entry]:
    """An earlier page's entries by input; none if the file is not such a page."""
    head, tail = _TEMPLATE.read_bytes().split(_PLACEHOLDER)
    try:
        page = path.read_bytes()
        is_ours = page.startswith(head) and page.endswith(tail)
        entries = json.loads(page[len(head) : -len(tail)]) if is_ours else []
        return {entry["input"]: entry for entry in entries}
    except (OSError, ValueError, TypeError, KeyError):
        return {}
