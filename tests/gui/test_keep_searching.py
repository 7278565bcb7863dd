from shapline.engine.methods.registry import METHODS, Method
from shapline.engine.rules.parse import parse_rule
from shapline.gui.panels.method import MethodPanel


def test_a_timed_run_is_continued_after_saving_and_reopening(launch, monkeypatch, tmp_path):
    def fit(dataset, oracle, evaluator):
        test = "s2 + s3 > 0" if dataset.earlier else "s2 > 0"
        yield parse_rule(f"if {test}:\n    a1\nelse:\n    a0", dataset.task)

    monkeypatch.setitem(METHODS, "guess", Method("guess", "a guess", fit))
    user = launch()
    user.open()
    panel, said = user.find(MethodPanel), []
    user.workspace.extractor.forecast_came.connect(lambda: said.append(panel.timing.text()))
    assert not panel.keep_searching.isEnabled()
    panel.method.setCurrentText("Guess")
    panel.seconds.setValue(600)
    panel.budget.setValue(8000)
    monkeypatch.setattr("shapline.engine.methods.extract._MOST_COMPARED_OUTPUTS", 0)
    user.extract()
    assert "The search gets up to 8,000 steps" in said[0]
    assert panel.timing.text().startswith("Fitted to 10 minutes")

    user.choose("File", "Save")
    user.give_file(tmp_path / "first.shapline")
    user.open(tmp_path / "first.shapline")
    assert panel.seconds.chosen() is None
    panel.budget.setValue(8000)
    user.click("Keep searching")
    user.settle()
    first, second = user.session.results
    assert user.session.result is second
    assert second.scorecard.rule.mean > 400 > first.scorecard.rule.mean
    assert panel.timing.text() == f"2 searches took {second.extraction.env_steps:,} steps."
