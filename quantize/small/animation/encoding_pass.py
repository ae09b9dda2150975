"""Encode all the frames of an animation once: at one lambda, or under rate control."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from quantize.choices import MAX_COLORS
from quantize.color.score import score
from quantize.job import Job
from quantize.small.animation.collector import FrameCollector
from quantize.small.animation.frame_encoder import (
    Canvas,
    DrawnFrame,
    FrameEncoder,
    Scene,
    is_repeat,
)
from quantize.small.animation.rate_control import Candidate, RateControl
from quantize.small.animation.scenes import snapped
from quantize.small.palettes import Palettes, ScenePalette
from quantize.trial import Trial

# A frame with more pixels is scored on all threads, and not while the next is drawn.
MAX_OVERLAPPED_PIXELS = 600_000
# A touch-up's palette weights a pixel by its squared error in sRGB levels, within these limits.
WEIGHTED_ERRORS = 1, 100


class EncodingPass:
    def __init__(
        self, job: Job, scenes: Sequence[ScenePalette], may_add_palettes: bool = False
    ) -> None:
        """`job` has the k of one palette."""
        self._job, self._may_add_palettes = job, may_add_palettes
        self._encoder = FrameEncoder(job)
        self._scenes: list[Scene] = []  # For each frame.
        for frames, palette, flat in scenes:
            self._scenes += [self._encoder.add_scene(palette, flat)] * (frames.stop - frames.start)

    def at_lambda(self, rd_lambda: float) -> Trial:
        collector, canvas = FrameCollector(self._encoder), self._encoder.blank()
        for number, scene in enumerate(self._scenes):
            canvas = collector.add(self._encoder.draw(number, scene, canvas, rd_lambda))
        return collector.trial(self._job)

    def under_control(self, control: RateControl, holds_repeats: bool) -> Trial:
        """With `holds_repeats`, a frame that repeats the one before is never touched up."""
        collector, canvas, ahead = FrameCollector(self._encoder), self._encoder.blank(), None
        for number in range(len(self._scenes)):
            if holds_repeats and is_repeat(self._encoder.pixels, number):
                frame = self._encoder.draw(number, self._scenes[number], canvas, control.rd_lambda)
                chosen = Candidate(frame, self._score(number, frame))
            else:
                chosen = self._controlled_frame(number, canvas, ahead, control)
            control.advance(chosen)
            canvas, ahead = collector.add(chosen.frame), chosen.next_frame
        return collector.trial(self._job, control.scores)

    def _controlled_frame(
        self, number: int, canvas: Canvas, ahead: DrawnFrame | None, control: RateControl
    ) -> Candidate:
        """The frame with its scene's palette, or touched up if it cannot score enough that way.

        `ahead` is this frame, if it was already drawn while the one before was scored.
        """
        # Before bits get very cheap, a palette of the frame's own is the better buy.
        if self._may_add_palettes and control.is_starved:
            return self._touched_up(number, canvas, control)
        draw = partial(self._encoder.draw, number, self._scenes[number], canvas)
        first = self._scored_with_next(number, ahead or draw(control.rd_lambda), control.rd_lambda)
        if control.accepts(first):
            return first
        usual = control.search(first, self._scoring(number, draw), self._may_add_palettes)
        if usual.score >= control.least_score:
            return usual
        return max(self._touched_up(number, canvas, control), usual, key=lambda it: it.score)

    def _touched_up(self, number: int, canvas: Canvas, control: RateControl) -> Candidate:
        """The frame in which no pixel has to stay as it is shown."""
        scene = self._own_scene(number, canvas) if self._may_add_palettes else self._scenes[number]
        draw = partial(self._encoder.draw, number, scene, canvas, is_touch_up=True)
        attempt = self._scoring(number, draw)
        return control.search(attempt(control.usual_lambda), attempt)

    def _own_scene(self, number: int, canvas: Canvas) -> Scene:
        """A palette for one frame, fitted to what the canvas shows worst."""
        job, encoder, weights = self._job, self._encoder, None
        if number:
            errors = encoder.colors[canvas.indices].astype(np.float32) - encoder.pixels[number]
            weights = np.square(errors).sum(axis=2).clip(*WEIGHTED_ERRORS) / WEIGHTED_ERRORS[1]
        own = Palettes(job, slice(number, number + 1), weights).scene(job.fit.count)
        if len(encoder.colors) + len(own.palette.colors) > MAX_COLORS:
            own = snapped(own, encoder.colors)
        return encoder.add_scene(own.palette, own.flat)

    def _scored_with_next(self, number: int, frame: DrawnFrame, next_lambda: float) -> Candidate:
        """Score the frame on one thread, while the others draw the next over it."""
        is_large = frame.canvas.indices.size > MAX_OVERLAPPED_PIXELS
        # The first frame's score is needed to find the lambda at all.
        if is_large or number in (0, len(self._scenes) - 1):
            return Candidate(frame, self._score(number, frame))
        scores: list[float] = []
        next_frame = self._encoder.draw(
            number + 1,
            self._scenes[number + 1],
            frame.canvas,
            next_lambda,
            meanwhile=lambda: scores.append(self._score(number, frame)),
        )
        return Candidate(frame, scores[0], next_frame)

    def _scoring(
        self, number: int, draw: Callable[[float], DrawnFrame]
    ) -> Callable[[float], Candidate]:
        def attempt(rd_lambda: float) -> Candidate:
            frame = draw(rd_lambda)
            return Candidate(frame, self._score(number, frame))

        return attempt

    def _score(self, number: int, frame: DrawnFrame) -> float:
        source, indices = self._job.source, frame.canvas.indices[None]
        found = score(source.pixels[number][None], indices, self._encoder.colors, source.has_alpha)
        assert found is not None
        return found
