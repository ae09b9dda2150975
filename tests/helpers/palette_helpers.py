"""What the tests of palette files share."""

import pytest

from quantize import Palette


@pytest.fixture(name="load")
def load_fixture(tmp_path):
    def call(text, name="a.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return Palette.load(tmp_path / name)

    return call
