"""What an animation's frames are drawn for, where it is cut, and when it is encoded again."""

import numpy as np
import pytest
from scenes import photo

from quantize.color.pixels import CLEAR, unpack
from quantize.options import Options
from quantize.pipeline import reduce
from quantize.resolving import resolve
from quantize.settings import read_job
from quantize.small.animation.encoding_pass import EncodingPass
from quantize.small.animation.motion import plan_frame
from quantize.small.animation.rate_control import RateControl
from quantize.small.animation.scenes import scenes_of
from quantize.small.animation.search import AnimationSearch
from quantize.small.coding.rows import Diffusion
from quantize.small.goals import Floor
from quantize.small.palettes import Palettes
from quantize.small.search import mixing

PAN = [photo()[40:136, 130 + 3 * number :][:, :96] for number in range(5)]
SLIDES = [photo()[::4, ::4][:96, :96], photo("coffee")[::4, ::4][:96, :96]]
HELD = [slide[::3, ::3] for slide in SLIDES for _ in range(30)]


def job_of(frames, k=255, format="gif"):
    return mixing(read_job(frames, resolve(Options(k=k, format=format))))


def test_a_still_pixel_is_drawn_for_its_mean_over_the_next_frames():
    frames = np.full((5, 8, 8, 4), 255, np.uint8)
    frames[..., :3] = np.reshape([101, 100, 100, 99, 100], (5, 1, 1, 1))
    blank = np.full((8, 8), CLEAR, np.int32)
    plan = plan_frame(frames, blank, blank, np.empty(0, np.int32), 1e-4)
    assert (unpack(plan.colors)[..., :3] == 100).all()


@pytest.mark.slow
def test_diffusion_that_fades_out_in_busy_areas_saves_bytes(monkeypatch):
    job = job_of(PAN)
    scenes = [Palettes(job).scene(255)]
    faded = EncodingPass(job, scenes).at_lambda(5e-5).size()
    monkeypatch.setattr("quantize.small.animation.frame_encoder.DIFFUSION", Diffusion(0.58, 1e-9))
    assert faded < 0.995 * EncodingPass(job, scenes).at_lambda(5e-5).size()


@pytest.mark.parametrize(
    ("frames", "rd_lambda", "count"),
    [
        pytest.param(SLIDES, 3e-4, 2, id="two pictures"),
        pytest.param(SLIDES, 4e-3, 1, id="errors that the coder would make anyway"),
        pytest.param(HELD, 6e-4, 1, id="pictures drawn only once"),
    ],
)
def test_a_cut_is_made_only_where_it_pays(frames, rd_lambda, count):
    assert len(scenes_of(job_of(frames, 16), rd_lambda)) == count


@pytest.mark.slow
def test_a_pass_that_falls_just_short_is_repeated_with_a_margin(monkeypatch):
    def falling_short(floor, *others):
        return RateControl(floor - 1.2, *others)

    monkeypatch.setattr("quantize.small.animation.search.RateControl", falling_short)
    job = job_of(PAN)
    floor = Floor(job, 65)
    assert AnimationSearch(job, floor, reduce)._with_most_colors(floor).score() >= 65


@pytest.mark.slow
def test_cuts_that_gain_little_are_not_made():
    first, last = (slide[::2, ::2] for slide in SLIDES)
    fade = [np.uint8(first * (1 - share) + last * share) for share in np.linspace(0, 1, 24)]
    assert 2 < len(scenes_of(job_of(fade, 16), 1e-5)) < 11


@pytest.mark.slow
@pytest.mark.parametrize(
    ("format", "most_bytes", "least_score"), [("gif", 24_000, 65), ("png", 16_500, 62)]
)
def test_the_coders_reach_a_known_size_and_score(format, most_bytes, least_score):
    """A GIF needs the slack and baseline of its strings, and a PNG the baseline of kept pixels."""
    job = job_of(PAN, format=format)
    trial = EncodingPass(job, [Palettes(job).scene(255)]).at_lambda(5e-5)
    assert trial.size() < most_bytes
    assert trial.score() > least_score


@pytest.mark.slow
def test_a_short_match_gets_time_to_pay_for_its_distance():
    job = job_of([photo()[:128, 256:]] * 2, format="png")
    assert EncodingPass(job, [Palettes(job).scene(255)]).at_lambda(1e-5).size() < 11_950
