"""A folder of layers holds one design, and loses nothing that is not a layer."""

import io
from pathlib import Path

import numpy as np
import pytest
from batch_helpers import cli_fixture, contents, in_empty_folder_fixture, picture  # noqa: F401
from PIL import Image

from quantize import QuantizeError, quantize

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_a_layer_is_black_where_covered():
    result = quantize(picture("a.png", dpi=(300, 300)), 3)
    images = [Image.open(io.BytesIO(layer)) for _, layer in result.layers()]
    assert np.array_equal(images, result.indices != np.arange(3)[:, None, None])
    assert images[0].mode == "1" and images[0].info["dpi"] == pytest.approx((300, 300), abs=0.02)


def translucent_animation():
    return np.random.default_rng(0).integers(0, 256, (10, 8, 8, 4), np.uint8)


@pytest.mark.parametrize(
    "earlier",
    [
        lambda: quantize(picture("b.png", dpi=(300, 300)), 4),
        lambda: quantize("a.png", 120),
        lambda: quantize(translucent_animation(), 3),
    ],
)
def test_another_design_is_replaced_with_force_and_refused_without(earlier):
    result = quantize(picture("a.png"), 3)
    earlier().save_layers("inks")
    before = contents("inks")
    with pytest.raises(QuantizeError, match="another design"):
        result.save_layers("inks", force=False)
    assert contents("inks") == before
    result.save_layers("inks")
    result.save_layers("inks", force=False)
    assert contents("inks") == dict(result.layers())


def test_a_design_with_the_same_inks_is_refused_before_any_layer_is_written():
    quantize(picture("a.png"), palette="bw").save_layers("inks")
    Path("inks/01-000000.png").unlink()
    before = contents("inks")
    with pytest.raises(QuantizeError, match="already exists"):
        quantize(picture("b.png", 1), palette="bw").save_layers("inks", force=False)
    assert contents("inks") == before


@pytest.mark.parametrize("force", [False, True])
def test_files_that_are_not_layers_stay(force):
    result = quantize(picture("a.png"), 3)
    layer = next(quantize("a.png", 2).layers())[1]
    picture("inks/01-facade.png"), picture("inks/09-abcdef.png/photo.png")
    Image.new("1", (4, 4)).save("inks/05-000000.png", transparency=0)
    Path("inks/02-decade.png").write_text("notes")
    Path("inks/01-112233 copy.png").write_bytes(layer)
    Path("inks/old").mkdir()
    Path("inks/old/01-112233.png").write_bytes(layer)
    before = contents("inks")
    result.save_layers("inks", force=force)
    assert contents("inks") == before | dict(result.layers())
