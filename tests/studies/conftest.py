import shutil
from pathlib import Path

import pytest

_SMALL = 'budget = 3000\nepisodes = 10\nstates = 200\nform = "scores"\n'
_AGENT = """
[[agents]]
name = '{name}'
source = "task.py:larger"
env = "task.py:Task"
max_steps = 20
env_args = {{ trap = '{trap}' }}
"""


@pytest.fixture
def write_study(tmp_path, monkeypatch):
    """Writes a small study of the trapped task. Agent NAME goes wrong while NAME.trap exists."""
    monkeypatch.setenv("SHAPLINE_LOG_DIR", str(tmp_path / "logs"))
    folder = tmp_path / "my études"
    folder.mkdir()
    shutil.copy(Path(__file__).with_name("trapped_task.py"), folder / "task.py")

    def write(text, agents=("a",), name="small"):
        tables = [_AGENT.format(name=agent, trap=tmp_path / f"{agent}.trap") for agent in agents]
        path = folder / f"{name}.toml"
        path.write_text(_SMALL + text + "\n" + "".join(tables), encoding="utf-8")
        return path

    return write
