"""Every verdict on an environment whose reward drifts says that it does not repeat."""

from pathlib import Path

from shapline.engine.projects.archive import load_project

TASKS = Path(__file__).parents[1] / "rollouts" / "fickle_tasks.py"
WORDS = "does not repeat"


def test_the_doubt_is_saved_and_reaches_every_report(shapline):
    options = "--method paper --episodes 10 -o r.shapline --json"
    found = shapline(f"extract {options}", f"{TASKS}:act", "--env", f"{TASKS}:Drifting").json
    assert (found["paired"], found["standing"]) == (False, "unclear")
    assert WORDS in found["verdict"]
    assert WORDS in found["reason"]
    assert not load_project(Path("r.shapline")).results[0].scorecard.paired

    scored = shapline("evaluate r.shapline --trust --episodes 10")
    assert WORDS in scored.err
    assert WORDS in scored.out
    assert "unpaired 95% interval" in scored.out
    for name in ("r.html", "r.py"):
        assert shapline(f"export r.shapline -o {name}").code == 0
        assert WORDS in Path(name).read_text()
    assert "seed by seed" not in Path("r.html").read_text()
