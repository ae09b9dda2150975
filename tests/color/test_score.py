"""The score is SSIMULACRA2: it agrees with a plain reading of the definition."""

import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image
from scenes import badge, distinct, linear, noise, over, photo

from quantize import QuantizeError, quantize
from quantize.color import score as module
from quantize.color.score.blur import blur

OPSIN = np.array([[0.3, 0.622, 0.078], [0.23, 0.692, 0.078], [0.2434227, 0.2047674, 0.5518099]])
TAPS = (0.009414367, 0.036011115, 0.109335373, 0.212928592, 0.264621105)


def blurred(planes):
    for _ in range(2):
        padded, height = np.pad(planes, ((4, 4), (0, 0), (0, 0))), len(planes)
        planes = sum(padded[n : n + height] * tap for n, tap in enumerate(TAPS + TAPS[-2::-1]))
        planes = planes.swapaxes(0, 1)
    return planes


def xyb(light):
    long, medium, short = np.moveaxis(np.cbrt(light @ OPSIN.T + 0.003793073) - 0.1559542, 2, 0)
    y = (long + medium) / 2
    return np.dstack([7 * (long - medium) + 0.42, y + 0.01, short - y + 0.55])


def halved(light):
    even = np.pad(light, ((0, len(light) % 2), (0, light.shape[1] % 2), (0, 0)), "edge")
    return even.reshape(len(even) // 2, 2, -1, 2, 3).mean(axis=(1, 3))


def plain_score(source, result):
    lights, norms = [linear(source), linear(result)], []
    while len(norms) < 6:
        a, b = map(xyb, lights)
        mean_a, mean_b = blurred(a), blurred(b)
        structure = (2 * (blurred(a * b) - mean_a * mean_b) + 0.0009) / (
            blurred(a * a + b * b) - mean_a**2 - mean_b**2 + 0.0009
        )
        edges = (1 + abs(b - mean_b)) / (1 + abs(a - mean_a)) - 1
        maps = np.maximum([1 - (1 - (mean_a - mean_b) ** 2) * structure, edges, -edges], 0)
        norms.append([*maps.mean(axis=(1, 2)), *(maps**4).mean(axis=(1, 2)) ** 0.25])
        if min(a.shape[:2]) < 8:
            break
        lights = list(map(halved, lights))
    values = np.moveaxis(norms, 2, 0).ravel()
    total = 0.956238262 * values @ module.WEIGHTS.ravel()[: len(values)]
    return (
        100
        - 10 * (2.32676564 * total - 0.020884521 * total**2 + 6.2484966e-5 * total**3) ** 0.6276336
    )


@pytest.mark.parametrize("size", [(8, 8), (9, 31), (15, 200), (57, 33), (113, 129), (251, 333)])
@pytest.mark.parametrize(
    "options", [{"palette": "pico8"}, {"palette": "web", "dither": "diffusion"}]
)
def test_the_score_is_that_of_the_definition(size, options):
    pixels = photo("coffee")[100 : 100 + size[0], 150 : 150 + size[1]]
    result = quantize(pixels, **options)
    assert result.score == pytest.approx(plain_score(pixels, result.to_array()), abs=0.1)


def test_tiles_do_not_show_in_the_score(monkeypatch):
    whole = quantize(photo()[:203, :301], 16).score
    monkeypatch.setattr(module, "TILE", (20, 36))
    assert quantize(photo()[:203, :301], 16).score == pytest.approx(whole, abs=0.01)


def test_transparency_gets_the_worse_of_a_dark_and_a_light_background():
    result = quantize(badge(), 8)
    both = [plain_score(over(badge(), it), over(result.to_array(), it)) for it in (25.5, 229.5)]
    assert abs(both[0] - both[1]) > 1
    assert result.score == pytest.approx(min(both), abs=0.3)


def test_an_animation_gets_the_mean_of_its_frames():
    frames = np.stack([photo()[:64, :64], photo()[300:364, 100:164]])
    each = [quantize(frame, palette="web").score for frame in frames]
    assert quantize(frames, palette="web").score == pytest.approx(np.mean(each))


def test_an_exact_result_scores_100_and_a_tiny_one_has_no_score():
    assert quantize(noise(8, 8), 64).score == 100
    assert quantize(noise(7, 500), 4).score is None


def test_the_score_is_computed_only_when_asked_for(monkeypatch):
    calls, score = [], module.frame_scores
    monkeypatch.setattr(module, "frame_scores", lambda *given: calls.append(1) or score(*given))
    result = quantize(np.stack([photo()[:64, :64]] * 2), 8)
    assert result.encode() and result.delta_e and not calls
    assert result.score == result.score and len(calls) == 1


def test_a_released_source_leaves_its_figures_unless_told_not_to():
    kept, measured, unmeasured = (quantize(photo(), 8) for _ in range(3))
    measured.release_source()
    assert (measured.score, measured.mse) == (kept.score, kept.mse)
    unmeasured.release_source(measured=False)
    with pytest.raises(QuantizeError, match="released"):
        _ = unmeasured.score


@pytest.mark.skipif(not shutil.which("ssimulacra2"), reason="needs the reference program")
@pytest.mark.parametrize("k", [pytest.param(16, marks=pytest.mark.slow), 256])
def test_the_reference_program_agrees(k, tmp_path):
    for pixels in (photo(), badge()):
        result, files = quantize(pixels, k), [tmp_path / "a.png", tmp_path / "b.png"]
        Image.fromarray(pixels).save(files[0])
        result.save(files[1])
        reference = float(subprocess.check_output(["ssimulacra2", *files]))
        assert result.score == pytest.approx(reference, abs=0.5)


@pytest.mark.skipif(not shutil.which("ssimulacra2"), reason="needs the reference program")
def test_rounding_as_the_reference_does_agrees_better_on_a_bright_page(tmp_path, monkeypatch):
    pixels, files = np.full((200, 700, 3), 255, np.uint8), [tmp_path / "a.png", tmp_path / "b.png"]
    pixels[20:84, 20:84] = photo()[100:164, 200:264]
    Image.fromarray(pixels).save(files[0])
    palettes, references = [distinct(pixels | it) for it in (7, 15)], []
    for palette in palettes:
        Image.fromarray(quantize(pixels, palette=palette).to_array()).save(files[1])
        references.append(float(subprocess.check_output(["ssimulacra2", *files])))

    def miss():
        scores = [quantize(pixels, palette=it).score for it in palettes]
        return np.abs(np.subtract(scores, references)).mean()

    rounded = miss()
    monkeypatch.setattr(module, "blur", lambda a, b, _, *rest: blur(a, b, False, *rest))
    assert rounded < miss()
