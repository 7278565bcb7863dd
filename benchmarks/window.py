"""How the window responds during an extraction, and whether it leaks.

python benchmarks/window.py            the event loop's delay, the frame rate, and Cancel
python benchmarks/window.py --rounds   thirty rounds of open, extract, play and cancel

Without a display, the window is drawn off screen.
"""

import argparse
import gc
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEventLoop, Qt, QTimer

from shapline.engine.opening.request import Request
from shapline.gui.app import launch

POINTS = 20_000
PROBE_MS = 5
LONGEST_RUN = 20  # Seconds with every point plotted, after which the extraction is cancelled.
EXAMPLES = ("ppo-CartPole-v1", "dqn-MountainCar-v0", "sac-Pendulum-v1")


def wait(condition: Callable[[], object], seconds: float = 120) -> bool:
    """Run the event loop until the condition holds or the time is up."""
    loop, poll, end = QEventLoop(), QTimer(interval=5), time.perf_counter() + seconds

    def look() -> None:
        # The answer is kept, since events that are already queued may change it again.
        if (held := bool(condition())) or time.perf_counter() > end:
            poll.stop()
            loop.exit(int(held))

    poll.timeout.connect(look)
    poll.start()
    return bool(loop.exec())


def extracting() -> bool:
    return any(thread.name.endswith("-extract") for thread in threading.enumerate())


def cancel(window) -> float:
    """Seconds from the command until the job's thread, and so its workers, have ended."""
    start = time.perf_counter()
    window.workspace.tasks.cancel("extract")
    assert wait(lambda: not extracting())
    return time.perf_counter() - start


def delays(ticks: list[float]) -> np.ndarray:
    """How long an event would wait, in ms, for arrivals spread evenly in time.

    To count only the probe's own ticks would give a long stall a single vote.
    """
    times = np.array(ticks)
    arrivals = np.arange(times[0], times[-1], PROBE_MS / 1000)
    return 1000 * (times[np.searchsorted(times, arrivals)] - arrivals)


def responsiveness(window) -> None:
    workspace = window.workspace
    session, player, tasks = workspace.session, workspace.player, workspace.tasks
    workspace.extractor.settings = replace(workspace.extractor.settings, states=POINTS)
    assert wait(lambda: player.frames and tasks.idle)
    player.step_changed.connect(lambda: player.ended and QTimer.singleShot(0, player.play))
    player.play()

    ticks, frames = [], []
    probe = QTimer(interval=PROBE_MS, timerType=Qt.TimerType.PreciseTimer)
    probe.timeout.connect(lambda: ticks.append(time.perf_counter()))
    player.frames_changed.connect(lambda: frames.append(time.perf_counter()))
    probe.start()
    start, cpu = time.perf_counter(), time.thread_time()
    window.commands.extract.trigger()
    assert wait(lambda: session.analysis) and len(session.explanation.states) == POINTS
    plotted = time.perf_counter()
    wait(lambda: not session.run, LONGEST_RUN)
    end, cpu = time.perf_counter(), time.thread_time() - cpu
    probe.stop()
    cancel(window)

    wanted = player.recording.info.frame_rate
    print(
        f"{session.loaded.name}, faithful; the GUI thread used {cpu / (end - start):.0%} of a core"
    )
    print(f"{'':30}{'Delay: median':>14}{'99%':>6}{'worst':>7}   Frames a second")
    for label, first in (("Whole run", start), (f"With {POINTS:,} points", plotted)):
        waits = delays([tick for tick in ticks if tick >= first])
        median, high, worst = np.percentile(waits, (50, 99, 100))
        rate = sum(first <= frame <= end for frame in frames) / (end - first)
        title = f"{label} ({end - first:.1f} s)"
        print(f"{title:30}{median:11.1f} ms{high:6.1f}{worst:7.1f}   {rate:.1f} of {wanted:g}")

    def at(stage: str) -> Callable[[], bool]:
        return lambda: not session.run or tasks.get("extract").progress.stage.startswith(stage)

    print("Cancel, during:")
    for stage, states in (
        ("Running the agent", POINTS),
        ("Shapley", POINTS),
        ("Fitting rules", 2000),
        ("Trying rules", 2000),
    ):
        workspace.extractor.settings = replace(workspace.extractor.settings, states=states)
        window.commands.extract.trigger()
        assert wait(at(stage)) and session.run, f"the run never reached {stage}"
        wait(lambda: False, 0.1)
        print(f"  {tasks.get('extract').progress.stage:30}{1000 * cancel(window):6.0f} ms")


def rounds(window, count: int) -> None:
    workspace, process = window.workspace, psutil.Process()
    session, player, tasks = workspace.session, workspace.player, workspace.tasks
    settings = replace(workspace.extractor.settings, states=1000, episodes=10, budget=10_000)
    assert wait(lambda: session.loaded and tasks.idle)
    print("Round  Window MB  Workers MB  Threads  Processes  Open files")
    for number in range(1, count + 1):
        workspace.opener.open(Request(f"example:{EXAMPLES[number % len(EXAMPLES)]}"))
        assert wait(lambda: not tasks.get("open"))
        workspace.extractor.settings = replace(settings, method="paper")
        window.commands.extract.trigger()
        assert wait(lambda: session.scorecard)
        player.play()
        workspace.extractor.settings = replace(settings, method="faithful", budget=None)
        window.commands.extract.trigger()
        assert wait(lambda: player.step > 10)
        cancel(window)
        player.pause()
        assert wait(lambda: tasks.idle)
        if number % len(EXAMPLES) == 0:  # Always after the same agent.
            gc.collect()
            children = process.children(recursive=True)
            workers = sum(child.memory_info().rss for child in children)
            print(
                f"{number:5}{process.memory_info().rss / 1e6:11.0f}{workers / 1e6:12.0f}"
                f"{process.num_threads():9}{len(children):11}{len(process.open_files()):12}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, nargs="?", const=30)
    parser.add_argument("--agent", default=f"example:{EXAMPLES[0]}")
    arguments = parser.parse_args()
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with tempfile.TemporaryDirectory() as folder:
        window = launch(arguments.agent, Path(folder))
        window.resize(1366, 730)
        try:
            if arguments.rounds:
                rounds(window, arguments.rounds)
            else:
                responsiveness(window)
        finally:
            window.close_now()


if __name__ == "__main__":
    main()
