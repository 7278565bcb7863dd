"""Agent and rule side by side from one seed, as an animated GIF."""

import io
import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..agents.agent import LoadedAgent
from ..core.errors import ShaplineError
from ..core.files import atomic_write, check_writable
from ..core.job import Job, current_job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..rollouts.playback import Recording, Variation, record, render
from ..rollouts.seeds import FIRST_REPORT_SEED
from ..rules.model import Rule
from ..tasks.outputs import Choice
from ..tasks.task import Task

MAX_FRAMES = 500
_FRAMES_PER_SECOND = 25
_LAST_FRAME_MS = 1200
_PALETTE_FRAMES = 6
_MARGIN, _CAPTION, _ROW = 8, 24, 16
_MOST_ROWS = 8
_PAPER, _INK, _MUTED, _DISAGREEMENT = "#f4f5f8", "#1d2129", "#606775", "#d55e00"


def save_gif(
    loaded: LoadedAgent,
    rule: Rule | None,
    path: Path,
    seed: int = FIRST_REPORT_SEED,
    *,
    width: int = 360,
    steps: int | None = None,
    job: Job | None = None,
    variation: Variation | None = None,
) -> None:
    """Play both from a seed, each ``width`` pixels wide, to the end or for ``steps`` steps.

    It runs in real time, or faster if that would take more than `MAX_FRAMES` frames.
    """
    check_writable(path)
    spec = loaded.required_environment()
    # A process of its own: closing any other environment there would quit pygame for these.
    with WorkerPool(1) as pool:
        recording = pool.call(record, spec, loaded.agent, rule, seed, variation, job=job)
        if not recording.info.can_render:
            raise ShaplineError(f"{spec.name} does not render, so there are no frames for a GIF.")
        content = pool.call(_encode, spec, recording, loaded.task, width, steps, job=job)
    with atomic_write(path) as stream:
        stream.write(content)


def _encode(
    spec: EnvSpec, recording: Recording, task: Task, width: int, steps: int | None
) -> bytes:
    job, rate = current_job(), recording.info.frame_rate
    last = min(recording.length, steps or recording.length)
    real_time = math.ceil(rate / _FRAMES_PER_SECOND)
    stride = max(real_time, math.ceil(last / MAX_FRAMES))
    shown = [*range(0, last, stride), last]
    film = _Film(spec, recording, task, width, stride / real_time)

    # One palette for all frames keeps colours steady, and lets a frame store only what moved.
    samples = [film.frame(round(step)) for step in np.linspace(0, last, _PALETTE_FRAMES)]
    palette = Image.fromarray(np.vstack([np.asarray(each) for each in samples])).quantize(
        255, Image.Quantize.MAXCOVERAGE
    )
    frames = []
    for done, step in enumerate(shown):
        job.progress("Drawing frames", done, len(shown))
        frames.append(film.frame(step).quantize(palette=palette, dither=Image.Dither.NONE))

    job.progress("Packing the GIF")
    # GIF counts in hundredths of a second. Rounding the clock, not each delay, avoids drift.
    clock = 10 * np.round(np.arange(len(frames)) * 100 * real_time / rate)
    durations = [*np.diff(clock).astype(int).tolist(), _LAST_FRAME_MS]
    content = io.BytesIO()
    frames[0].save(
        content, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
    )
    return content.getvalue()


class _Film:
    """Each episode under its running return, framed where the other would differ.

    One choice is named beside the return. Otherwise each output has a row under the picture.
    """

    def __init__(
        self, spec: EnvSpec, recording: Recording, task: Task, width: int, speed: float
    ) -> None:
        self._spec, self._tracks, self._task = spec, recording.tracks, task
        self._width, self._speed = width, speed
        self._height = 0
        self._differs = [track.disagreements(task) for track in self._tracks]
        self._one_choice = len(task.outputs) == 1 and isinstance(task.outputs[0], Choice)
        self._rows = 0 if self._one_choice else min(len(task.outputs), _MOST_ROWS)
        self._font = ImageFont.load_default(13)

    def frame(self, step: int) -> Image.Image:
        pictures = render(self._spec, [track.shot(step) for track in self._tracks])
        rows, columns, _ = pictures[0].shape
        self._height = self._height or max(1, round(self._width * rows / columns))
        pitch, bottom = self._width + _MARGIN, _CAPTION + self._height
        foot = bottom + _ROW * self._rows
        frame = Image.new("RGB", (_MARGIN + pitch * len(pictures), foot + _CAPTION), _PAPER)
        draw = ImageDraw.Draw(frame)

        def write(x: int, top: int, text: str, colour: str, anchor: str) -> None:
            draw.text((x, top + _CAPTION // 2), text, colour, self._font, anchor)

        for side, (track, picture) in enumerate(zip(self._tracks, pictures, strict=True)):
            left = _MARGIN + side * pitch
            right, size = left + self._width, (self._width, self._height)
            frame.paste(
                Image.fromarray(picture).resize(size, Image.Resampling.BOX), (left, _CAPTION)
            )
            write(left, 0, ("Agent", "Rule")[side], _INK, "lm")
            write(right, 0, self._caption(side, step), _MUTED, "rm")
            if step >= track.length:
                continue
            differs = self._differs[side][step]
            if differs.any():
                draw.rectangle((left, _CAPTION, right - 1, bottom - 1), None, _DISAGREEMENT, 2)
            for row, output in enumerate(self._task.outputs[: self._rows]):
                top, colour = bottom + _ROW * row, _DISAGREEMENT if differs[row] else _INK
                write(left, top, _drawable(output.name, f"a{row}"), _MUTED, "lm")
                write(right, top, self._value(row, track.actions[step, row]), colour, "rm")
        pace = f", {self._speed:.2g}x speed" if self._speed > 1 else ""
        variation = self._tracks[0].variation
        pace += f", {variation.text.encode('ascii', 'replace').decode()}" if variation else ""
        write(_MARGIN, foot, f"Seed {self._tracks[0].seed}, step {step}{pace}", _MUTED, "lm")
        if len(pictures) > 1:
            write(right, foot, "Framed: the other would act differently", _DISAGREEMENT, "rm")
        return frame

    def _caption(self, side: int, step: int) -> str:
        track = self._tracks[side]
        earned = f"return {track.return_at(step):z,.1f}"
        if step >= track.length:
            return f"ended, {earned}"
        return f"{self._value(0, track.actions[step, 0])}, {earned}" if self._one_choice else earned

    def _value(self, output: int, value: float) -> str:
        return _drawable(self._task.outputs[output].text(value), f"a{value:.0f}")


def _drawable(name: str, alias: str) -> str:
    """Pillow's own font has little more than ASCII."""
    return name[:24] if name and name.isascii() and name.isprintable() else alias
