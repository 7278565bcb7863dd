"""Draws the pictures of the README and docs/window.md, off screen, from real runs.

python docs/images/make.py
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton

from shapline.engine.opening.request import Request
from shapline.gui.app import launch
from shapline.gui.panels.method import MethodPanel
from shapline.gui.plots.state import StatePlot
from shapline.gui.theme import theme
from shapline.gui.tour.dialog import TourDialog

HERE = Path(__file__).parent
SIZE, GIF_WIDTH = (1366, 730), 1024


class Tour:
    def __init__(self, folder: Path) -> None:
        self.window = launch("example:dqn-MountainCar-v0", folder)
        self.window.resize(*SIZE)
        self.window.commands.opening.began.connect(self.window.commands.tour_offer.hide)
        self.workspace = self.window.workspace
        self.frames: list[tuple[Image.Image, int]] = []

    def wait(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 1800
        while True:
            loop = QEventLoop()
            QTimer.singleShot(30, loop.quit)
            loop.exec()
            if condition():
                return
            assert time.monotonic() < deadline, "the window never got there"

    def settle(self) -> None:
        for _ in range(2):  # One job's end may start another.
            self.wait(lambda: self.workspace.tasks.idle and not self.workspace.scorer.busy)

    def click(self, text: str) -> None:
        buttons = self.window.findChildren(QAbstractButton)
        next(each for each in buttons if each.text() == text and each.isVisible()).click()
        self.settle()

    def grab(self) -> Image.Image:
        image = self.window.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        size = image.width(), image.height()
        return Image.frombytes("RGBA", size, bytes(image.constBits())).convert("RGB")

    def picture(self, name: str) -> None:
        self.settle()
        self.grab().save(HERE / name, optimize=True)

    def film(self, milliseconds: int) -> None:
        size = GIF_WIDTH, GIF_WIDTH * SIZE[1] // SIZE[0]
        self.frames.append((self.grab().resize(size, Image.Resampling.LANCZOS), milliseconds))

    def save_film(self) -> None:
        """One palette for all frames, so that each stores only what changed."""
        images, durations = zip(*self.frames, strict=True)
        # The commonest colours keep flat areas and shading true. The octree adds the rare ones.
        common = images[0].quantize(150, Image.Quantize.MEDIANCUT).getpalette()
        rare = images[0].quantize(100, Image.Quantize.FASTOCTREE).getpalette()
        palette = Image.new("P", (1, 1))
        palette.putpalette(common[: 3 * 150] + rare[: 3 * 100])
        first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in images)
        first.save(
            HERE / "shapline.gif", save_all=True, append_images=rest, duration=durations, loop=0
        )

    def extract(self, budget: int, max_terms: int) -> None:
        panel = self.window.findChild(MethodPanel)
        panel.form.setCurrentText("Plain form")
        panel.max_terms.setValue(max_terms)
        self.workspace.extractor.extract(budget=budget)

    def extract_and_play(self) -> None:
        session, player = self.workspace.session, self.workspace.player
        self.wait(lambda: player.frames)
        self.settle()
        self.film(900)
        self.extract(budget=180_000, max_terms=8)
        for stage in (lambda: session.analysis, lambda: session.rule):
            self.wait(stage)
            self.wait(lambda: True)
            self.film(800)
        self.settle()
        for step in range(0, player.recording.length + 3, 3):
            player.seek(step)
            self.wait(lambda: not self.workspace.tasks.get("playback"))
            self.film(100)
        self.film(1500)
        # A GIF that does not play shows its first frame, which should be the result.
        self.frames.insert(0, self.frames.pop())
        self.save_film()
        player.seek(player.recording.length * 3 // 4)
        self.picture("window.png")

    def retrace(self) -> None:
        self.window.commands.tour.trigger()
        steps = self.window.findChild(TourDialog)
        steps.resize(1280, 698)
        self.wait(lambda: steps.found)
        steps.go_to(4)
        self.wait(lambda: steps.flight.travel.currentValue() == 1)
        steps.grab().save(str(HERE / "steps.png"))
        steps.close()

    def inspect(self) -> None:
        plot = self.window.findChild(StatePlot)
        self.workspace.selection.set_shading("disagreement")
        self.settle()
        spot = QPoint(*plot.to_pixels(plot.points)[0].astype(int).tolist())
        QTest.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=spot)
        self.window.commands.words.trigger()
        self.picture("inspector.png")

    def three_features(self) -> None:
        theme().set_mode("dark")
        self.workspace.selection.select(())
        self.workspace.opener.open(Request("example:sac-Pendulum-v1"))
        self.settle()
        self.extract(budget=100_000, max_terms=12)
        self.settle()
        self.workspace.player.seek(40)
        self.click("3D")
        self.picture("pendulum.png")


def main() -> None:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with tempfile.TemporaryDirectory() as folder:
        tour = Tour(Path(folder))
        try:
            tour.extract_and_play()
            tour.retrace()
            tour.inspect()
            tour.three_features()
        finally:
            tour.window.close_now()


if __name__ == "__main__":
    main()
