"""Which columns are the inputs, the outputs, the time and the episode."""

import re

import numpy as np
import pyarrow.compute as pc

from ..core.errors import ShaplineError
from ..core.tables.numbers import read_numbers
from ..core.tables.table import split_unit
from .coding import MOST_WORDS
from .log import Columns
from .recording import Recording
from .times import is_stamp

# These match a title's words, joined by underscores.
ENDS = re.compile(r"(is_|next_)?(dones?|terminals?|(termin|trunc)at(ed|ions?)|timeouts?|last)")
STARTS = re.compile(r"episode_starts?|is_first|new_episode|reset")
COUNTERS = re.compile(r"(time_?|episode_)?steps?|frame(_index)?|k|t")
OUTPUTS = re.compile(
    r"(.*_)?(actions?|acts?|outputs?|control|ctrl|commands?|cmd)(_.*|\d+)?|[ua]_?\d+|u|out"
)
TIMES = re.compile(
    r"(.*_)?(time|timestamps?|datetime|elapsed|zeit)(_.*)?|(t|ts)(_[mun]?s)?|sec(ond)?s|millis"
)
_EPISODES = re.compile(
    r"(episode|ep|run|trial|traj|trajectory|rollout|batch|session)s?(_?(id|idx|index|no|number))?"
)
_OBSERVATIONS = re.compile(r"(obs|observations?|states?)(_.*|\d+)?")
_BOOKKEEPING = re.compile(
    r"(next|infos?|unnamed|index_level)_.*|.*_next(_\d+)?|(.*_)?(rewards?|returns?|index)|rews?"
    r"|idx|id|date|row|no|nr|sample|seed|log_?probs?"
)


def words_of(title: str) -> str:
    """``ZoneTemp (°C)`` as zone_temp."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", split_unit(title)[0])
    return "_".join(re.findall(r"[^\W_]+", spaced.lower())).replace("time_stamp", "timestamp")


def settle_columns(recording: Recording, given: Columns) -> Columns:
    """The given columns by their exact titles, with a guess for whatever was not given."""
    titles = recording.table.titles
    words = dict(zip(titles, map(words_of, titles), strict=True))

    def exact(*names: str | None) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(titles[c] for name in names if name for c in recording.find(name))
        )

    inputs, outputs = exact(*given.inputs), exact(*given.outputs)
    time, episode = (next(iter(exact(name)), name) for name in (given.time, given.episode))
    if both := [title for title in outputs if title in (*inputs, time, episode)]:
        raise ShaplineError(f"{both[0]} is given as an output and as something else. Choose one.")
    if task := recording.task:
        outputs = outputs or titles[len(task.features) : -1]
        inputs = inputs or tuple(t for t in titles[: len(task.features)] if t not in outputs)
        return Columns(inputs, outputs, time or "", titles[-1] if episode is None else episode)
    free = [title for title in titles if title not in (*inputs, *outputs, time, episode)]
    time = _time(recording, free, words) if time is None else time
    free = [title for title in free if title != time]
    episode = _episode(recording, free, words) if episode is None else episode
    free = [t for t in free if t != episode and _is_signal(recording, titles.index(t), words[t])]
    outputs = outputs or _outputs(recording, free, words)
    free = [title for title in free if title not in outputs]
    if not inputs and outputs:
        # A logger writes what the controller read, what it did, and then what came of that.
        before = [title for title in free if titles.index(title) < titles.index(outputs[0])]
        observed = [title for title in free if _OBSERVATIONS.fullmatch(words[title])]
        usual = before if len(before) > max(len(free) - len(before), 2) else free
        inputs = tuple(observed if observed[1:] else usual)
    return Columns(inputs, outputs, time, episode)


def unread_columns(recording: Recording, columns: Columns) -> list[str]:
    """A sentence for each unchosen column that looks like numbers, but is text."""
    said = []
    for column, title in enumerate(recording.table.titles):
        if title in (*columns.inputs, *columns.outputs, columns.time, columns.episode):
            continue
        if recording.has_words(column) and not is_stamp(recording, column, False):
            sample = recording.sample(column)
            example = sample[int(np.isnan(read_numbers(sample)).argmax())].as_py()
            if re.match(r"\W*\d", example):
                said.append(f"{title} is left out, since {example[:40]!r} is not a number.")
    return said


def _time(recording: Recording, free: list[str], words: dict[str, str]) -> str:
    columns = {title: recording.table.titles.index(title) for title in free}
    for with_clock in (True, False):
        for title, column in columns.items():
            if is_stamp(recording, column, with_clock):
                return title
    for title, column in columns.items():
        if TIMES.fullmatch(words[title]) and words[title] != "time_step":
            steps = np.diff(read_numbers(recording.sample(column)))
            rises, falls = np.sum(steps > 0), np.sum(steps < 0)
            if 4 * min(rises, falls) < max(rises, falls) and words[title] != "time_left":
                return title  # T may be a temperature, which goes both ways.
    return ""


def _episode(recording: Recording, free: list[str], words: dict[str, str]) -> str:
    for kind in (_EPISODES, STARTS, ENDS, COUNTERS):
        for title in (title for title in free if kind.fullmatch(words[title])):
            numbers = read_numbers(recording.sample(recording.table.titles.index(title)))
            steps = np.diff(numbers)
            if kind is COUNTERS:
                fits = np.any(steps < 0) and np.mean(steps == 1) > 0.5
            elif kind is _EPISODES:  # "run" may be a switch, which goes back to 0.
                fits = not (np.any(steps < 0) and words[title] == "run" and numbers.max() == 1)
            else:
                fits = np.isin(numbers, (0, 1)).all() and numbers.mean() < 0.5
            if fits:
                return title
    return ""


def _is_signal(recording: Recording, column: int, words: str) -> bool:
    """Whether a controller may have read it or set it."""
    sample = recording.sample(column)
    if 2 * len(sample) < min(len(recording.table), 2000) or is_stamp(recording, column, False):
        return False
    if any(kind.fullmatch(words) for kind in (_BOOKKEEPING, ENDS, STARTS)):
        return False
    if recording.has_words(column):
        return pc.count_distinct(sample).as_py() <= min(MOST_WORDS, len(sample) // 2)
    is_counter = np.mean(np.diff(read_numbers(sample), prepend=np.nan) == 1) > 0.8
    return not (is_counter and (COUNTERS.fullmatch(words) or words.startswith("column_")))


def _outputs(recording: Recording, free: list[str], words: dict[str, str]) -> tuple[str, ...]:
    """Those that are named so, or else the last column that changes."""
    titles = recording.table.titles
    named = [t for t in free if OUTPUTS.fullmatch(words[t])]
    named = [t for t in named if not re.match(r"(prev|previous|last)_", words[t])]
    actions = [title for title in named if re.match(r"act(ion)?s?(\b|_|\d)", words[title])]
    if named:
        return tuple(actions or named)
    for title in reversed(free):
        if pc.count_distinct(recording.sample(titles.index(title))).as_py() > 1:
            return (title,)
    return ()
