"""Each rule of thumb in the search for a small file does what it is there for."""

import math
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scenes import discs, noise, photo

from quantize import quantize
from quantize.errors import BudgetMissed
from quantize.options import Options
from quantize.pipeline import reduce
from quantize.resolving import resolve
from quantize.settings import read_job
from quantize.small.animation.encoding_pass import EncodingPass
from quantize.small.animation.rate_control import Candidate, RateControl
from quantize.small.coding.deflate import BitCostModel
from quantize.small.goals import Floor
from quantize.small.palettes import Palettes
from quantize.small.search import mixing

PICTURES = {
    "art": discs([(250, 250, 240), (200, 30, 30), (20, 60, 160), (0, 0, 0), (30, 160, 80)], 120),
    "face": photo()[40:232:2, 130:322:2],
    "thumbnail": photo("coffee")[::10, ::10],
}
LAMBDA = 1e-4


@cache
def usual(picture, **options):
    return quantize(PICTURES[picture], **options)


@pytest.mark.parametrize(
    ("constant", "off", "picture", "options"),
    [
        ("search.FEWER", 0, "art", {"quality": 78}),
        ("still.FEW_COLORS", 0, "art", {"quality": 78}),
        ("still.PALETTE_SHARE", 0, "art", {"quality": 78}),
        ("search.COSTLY_PALETTE_SHARE", 1, "thumbnail", {"quality": 30}),
        ("still.OTHER_DIFFUSIONS", (), "face", {"quality": 70, "effort": "best"}),
    ],
)
def test_it_saves_bytes(constant, off, picture, options, monkeypatch):
    size = len(usual(picture, **options).encode())
    monkeypatch.setattr(f"quantize.small.{constant}", off)
    assert size < 0.99 * len(quantize(PICTURES[picture], **options).encode())


@pytest.mark.slow
def test_refits_save_bytes_on_average(monkeypatch):
    def total():
        options = {"quality": 70, "effort": "best"}
        return sum(len(quantize(PICTURES["face"], seed=it, **options).encode()) for it in range(4))

    size = total()
    monkeypatch.setattr("quantize.small.still.REFITS", 0)
    assert size < 0.99 * total()


def test_a_ceiling_does_better_with_fewer_colors_than_fit(monkeypatch):
    score = usual("face", max_size=2000).score
    monkeypatch.setattr("quantize.small.still.PALETTE_SHARE", 0)
    assert score > quantize(PICTURES["face"], max_size=2000).score + 1


def test_a_small_dot_is_not_given_up_for_fewer_colors():
    pixels = PICTURES["art"].copy()
    pixels[4:8, 100:104] = 250, 170, 240
    shown = quantize(pixels, quality=60).to_array()
    assert (shown[4:8, 100:104] == (250, 170, 240)).all()


def test_the_guard_asks_no_more_of_a_patch_than_the_richest_palette_gives():
    pixels = photo()[:256, :256] // 32 * 32
    job = read_job(pixels, resolve(Options(k=256)))
    richest = reduce(job)
    richest.indices[0, 100:104, 100:104] += 9
    assert Floor(job, richest.score() - 1).guarded(richest, []).miss(richest) < 0


def test_a_touch_up_s_palette_serves_what_is_shown_worst(monkeypatch):
    """The left half is shown as well as the scene's palette can, and the right half is new."""
    frames = np.stack([PICTURES["face"]] * 2)
    frames[1, :, 48:] = photo("coffee")[100:196, 200:248]
    job = read_job(list(frames), resolve(Options(k=64, format="gif")))
    encoding = EncodingPass(job, [Palettes(job).scene(64)], may_add_palettes=True)
    encoder, new = encoding._encoder, job.picture.pixels[1, :, 48:].reshape(-1, 1, 4).astype(int)
    canvas = encoder.draw(0, encoding._scenes[0], encoder.blank(), 1e-7).canvas

    def error():
        scene = encoding._own_scene(1, canvas)
        return np.square(new[::5] - encoder.tables[scene.table]).sum(axis=2).min(axis=1).mean()

    weighted = error()
    monkeypatch.setattr("quantize.small.animation.encoding_pass.WEIGHTED_ERRORS", (1, 1))
    assert weighted < 0.97 * error()


@pytest.mark.parametrize("dither", [None, "none"])
def test_backgrounds_that_look_alike_both_stay_exact(dither):
    pixels = PICTURES["art"].copy()
    pixels[80:] = 248, 248, 238
    shown = quantize(pixels, quality=50, dither=dither).to_array()
    assert np.array_equal(shown[70:], pixels[70:])


def test_bit_costs_follow_the_latest_bands():
    model = BitCostModel(2)
    for literal in [0] * 20 + [1] * 10:
        model.counts.literals[literal] = 5000
        costs = model.next_costs(1.0)
    assert costs.literals[1] < costs.literals[0]
    assert costs.lengths[4] + 3 < costs.lengths[258]


@pytest.mark.parametrize(
    ("constant", "off", "region"),
    [
        ("LIFETIME_WEIGHTS", np.ones(6, np.float32), np.s_[0, 40:]),
        ("MIN_VISIBILITY", 0, np.s_[3, :32, 48:64]),
        ("UNCOVERED_WEIGHT", 1.0, np.s_[3, :32, :48]),
    ],
)
def test_a_weight_lowers_the_error_where_it_applies(constant, off, region, monkeypatch):
    """A block of noise crosses the top of a still picture."""
    frames = np.stack([PICTURES["face"][:64]] * 9)
    for number, frame in enumerate(frames[:6]):
        frame[:32, 16 * number :][:, :16] = noise(32, 16, 1)
    job = mixing(read_job(list(frames), resolve(Options(k=255, format="gif"))))
    scene = Palettes(job).scene(255)

    def error():
        trial = EncodingPass(job, [scene]).at_lambda(LAMBDA)
        return np.square(trial.colors[trial.indices, :3] - frames.astype(int))[region].mean()

    weighted = error()
    monkeypatch.setattr(f"quantize.small.animation.frame_encoder.{constant}", off)
    assert weighted < 0.9 * error()


def controlled(losses, frames):
    """After the first of so many `frames`, which have those losses at the usual lambda."""
    control = RateControl(floor=75, margin=0, usual_lambda=LAMBDA, frames=frames)
    for loss in losses:
        score = 100 - loss * (control.rd_lambda / LAMBDA) ** 0.3
        control.advance(Candidate(SimpleNamespace(rd_lambda=control.rd_lambda), score))
    return control


@pytest.mark.parametrize("later", [22, 29])
def test_rate_control_follows_a_change_with_no_frame_drawn_again(later):
    scores = controlled([25] * 10 + [later] * 40, frames=50).scores
    assert math.fsum(scores) / 50 == pytest.approx(75, abs=0.1)


def test_lambda_follows_a_frame_that_had_to_be_drawn_again():
    control = controlled([25] * 3, frames=50)
    control.advance(Candidate(SimpleNamespace(rd_lambda=LAMBDA / 4), 75))
    assert control.rd_lambda == pytest.approx(LAMBDA / 2)


def test_easy_frames_do_not_raise_lambda_without_end():
    assert controlled([5] * 30, frames=50).rd_lambda == pytest.approx(2 * LAMBDA)


def test_only_the_last_frames_must_make_up_for_a_shortfall_and_only_in_part():
    early, last = (controlled([25, 32, 32], frames).least_score for frames in (50, 4))
    assert early < 71
    assert last == pytest.approx(77)


def test_rate_control_tells_when_cheap_bits_do_not_help():
    assert controlled([25] + [60] * 3, frames=50).is_starved
    assert not controlled([25] + [28] * 3, frames=50).is_starved


def test_a_graphic_gets_a_better_palette_before_its_floor_is_refused(monkeypatch):
    pixels = np.full((192, 256, 3), 255, np.uint8)
    pixels[:128] = photo("coffee")[:128, :256]

    def best_scores():
        for seed in range(4):
            with pytest.raises(BudgetMissed) as refusal:
                quantize(pixels, 32, quality=99, seed=seed)
            yield float(str(refusal.value).removeprefix("the best score is ").split()[0])

    refitted = np.mean(list(best_scores()))
    monkeypatch.setattr(Palettes, "improved", lambda self, palette, lost: palette)
    assert refitted > np.mean(list(best_scores())) + 0.2
