import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from shapline.cli.app import run
from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.job import Job
from shapline.engine.studies import cell
from shapline.engine.studies.executors import LocalExecutor
from shapline.engine.studies.grid import Grid
from shapline.engine.studies.publishing import publish
from shapline.engine.studies.study_file import read_study
from shapline.engine.studies.summary import summarise

TREE_FIRST = 'methods = [{method = "viper", max_terms = "paper"}, "paper"]'
posix_only = pytest.mark.skipif(os.name != "posix", reason="it sends signals")


@pytest.fixture
def study(capsys, tmp_path):
    """Runs the command. Returns its exit code, its JSON, and what it said."""

    def command(path, *options, output="out"):
        code = run(["study", str(path), "-o", str(tmp_path / output), "--json", *options])
        out, err = capsys.readouterr()
        return code, json.loads(out or "null"), err

    return command


@pytest.fixture(scope="module")
def executor():
    with closing(LocalExecutor(1)) as workers:
        yield workers


def open_grid(path, output):
    return Grid(read_study(path), output, Job())


def written(folder):
    """Every table and plot."""
    files = [file for suffix in ("csv", "md", "svg") for file in folder.rglob(f"*.{suffix}")]
    return {file.relative_to(folder): file.read_bytes() for file in files}


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def caught(trap):
    """The process that hangs in the trap, and its parent. The trap is then lifted."""
    eventually(trap.with_suffix(".caught").exists)
    trap.unlink()
    return tuple(map(int, trap.with_suffix(".caught").read_text().split()))


def test_cells_run_seed_by_seed_and_wait_for_their_terms(write_study, executor, tmp_path):
    grid = open_grid(write_study(f"seeds = [4, 2]\n{TREE_FIRST}", "ab"), tmp_path)
    order = list(grid.run(executor))
    assert order == [(a, m, seed) for seed in (4, 2) for a in "ab" for m in ("paper", "viper")]
    records = [json.loads(file.read_bytes()) for file in (tmp_path / "cells").iterdir()]
    limits = [r["settings"]["max_terms"] for r in records if r["method"] == "viper"]
    assert sorted(limits) == sorted(grid.outcomes[place].terms for place in order[::2])


def test_an_edit_reruns_only_what_changed(write_study, executor, tmp_path):
    def pending(text):
        grid = open_grid(write_study(text, name="other"), tmp_path)
        return [(place.method, place.seed) for place in grid.pending]

    path = write_study('methods = ["paper"]')
    list(open_grid(path, tmp_path).run(executor))
    renamed = '{method = "paper", label = "same", boundary_fit = "tls"}'
    changed = '{method = "paper", label = "new", boundary_fit = "ols"}'
    waiting = pending(f"seeds = [0, 1]\nmethods = [{renamed}, {changed}]")
    assert waiting == [("new", 0), ("same", 1), ("new", 1)]

    [file] = (tmp_path / "cells").iterdir()
    whole = file.read_bytes()
    file.write_bytes(whole[:200])
    assert pending('methods = ["paper"]') == [("paper", 0)]
    file.write_bytes(whole)
    with path.with_name("task.py").open("a") as code:
        code.write("LENGTH = 10\n")
    assert pending('methods = ["paper"]') == [("paper", 0)]


def test_failed_cells_leave_the_rest_and_are_retried(write_study, study, tmp_path):
    path = write_study(TREE_FIRST, ["raise", "crash", "well"])
    for fault in ("raise", "crash"):
        (tmp_path / f"{fault}.trap").write_text(fault)
    code, result, _ = study(path, "--trust", "--workers", "1")
    assert (code, result["finished"]) == (1, 2)
    errors = {(each["agent"], each["method"]): each["error"] for each in result["failures"]}
    assert "the trap is set" in errors["raise", "paper"]
    assert "crashed" in errors["crash", "paper"]
    assert "paper, which failed" in errors["crash", "viper"]
    assert "Traceback" in (tmp_path / "out/small-failures.txt").read_text("utf-8")

    for fault in ("raise", "crash"):
        (tmp_path / f"{fault}.trap").unlink()
    code, result, _ = study(path, "--trust", "--table-only")
    assert (code, [row["seeds"] for row in result["rows"]]) == (0, [0, 0, 0, 0, 1, 1])
    code, result, said = study(path, "--trust", "--workers", "2")
    assert (code, result["finished"], said.count("of CPU")) == (0, 6, 4)
    assert len({row["return_median"] for row in result["rows"][::2]}) == 1
    assert not (tmp_path / "out/small-failures.txt").exists()


def test_a_hung_cell_is_ended(write_study, executor, tmp_path, monkeypatch):
    grid = open_grid(write_study('methods = ["paper"]'), tmp_path)
    (tmp_path / "a.trap").write_text("hang")
    monkeypatch.setattr(cell, "hang_seconds", lambda: 0.1)
    [place] = grid.run(executor)
    assert "did not answer" in grid.failures[place].message


def test_a_missing_agent_fails_alone_and_rerun_runs_all(study, tmp_path):
    path = tmp_path / "s.toml"
    agents = 'agents = ["gone.zip", "example:ppo-MountainCar-v0"]'
    path.write_text(f'{agents}\nmethods = ["viper"]\nbudget = 900\nepisodes = 2\nfeatures = ["s1"]')
    first, second = study(path, "--workers", "1"), study(path, "--workers", "1", "--rerun")
    assert first[:2] == second[:2]
    assert [row["seeds"] for row in first[1]["rows"]] == [0, 1]
    assert "gone.zip does not exist" in first[2]
    assert "of CPU" in second[2]
    [file] = (tmp_path / "out/cells").iterdir()
    assert "position" not in json.loads(file.read_bytes())["outcome"]["rule"]


def test_python_runs_only_with_trust(write_study, study, tmp_path):
    path = write_study('methods = ["paper"]')
    path.with_name("task.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for options in ((), ("--table-only",)):
        code, _, said = study(path, *options)
        assert code == 2 and "--trust" in said
    assert not (tmp_path / "ran").exists()


@posix_only
def test_an_interrupted_study_keeps_its_cells(write_study, tmp_path):
    path, trap = write_study('methods = ["paper"]', "ab"), tmp_path / "b.trap"
    trap.write_text("hang")
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from shapline.cli import main; main()"
    )
    options = ["study", path, "-o", tmp_path, "--trust", "--workers", "1"]
    with process(["-c", program, *options]) as command:
        worker, _ = caught(trap)
        command.send_signal(signal.SIGINT)
        assert command.wait(60) == 130
    assert not is_alive(worker)
    assert "| a | paper | 1/1 |" in (tmp_path / "small.md").read_text("utf-8")
    assert open_grid(path, tmp_path).pending == [("b", "paper", 0)]


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@contextmanager
def process(arguments):
    with subprocess.Popen([sys.executable, *map(str, arguments)]) as child:
        try:
            yield child
        finally:
            child.kill()


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler on loopback: its address, its process, and a way to start a worker."""
    pytest.importorskip("distributed")
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    file = tmp_path / "scheduler.json"

    def worker():
        options = ["--no-nanny", "--nthreads", 1, "--local-directory", tmp_path / "dask"]
        return process(["-m", "distributed.cli.dask_worker", address, *loopback, *options])

    options = ["--port", 0, "--scheduler-file", file]
    with process(["-m", "distributed.cli.dask_scheduler", *loopback, *options]) as scheduler:
        eventually(lambda: file.exists() and file.read_text().rstrip().endswith("\n}"))
        address = json.loads(file.read_text())["address"]
        yield address, scheduler, worker


@posix_only
def test_dask_gives_the_local_table_though_a_worker_is_killed(
    write_study, study, cluster, tmp_path
):
    address, _, worker = cluster
    network = '[[agents]]\nsource = "example:ppo-MountainCar-v0"'
    path, trap = write_study(f"{TREE_FIRST}\n{network}"), tmp_path / "a.trap"
    assert study(path, "--trust", "--workers", "1", output="local")[0] == 0
    trap.write_text("hang")
    with ThreadPoolExecutor(1) as killer, worker() as first, worker() as second:
        workers = {first.pid: first, second.pid: second}
        killed = killer.submit(lambda: workers[caught(trap)[1]].kill())
        code, result, said = study(path, "--trust", "--scheduler", address, output="dask")
        killed.result()
        assert {first.poll(), second.poll()} == {None, -signal.SIGKILL}
    assert (code, result["finished"]) == (0, 4), said
    assert len(written(tmp_path / "local")) == 4
    assert written(tmp_path / "dask") == written(tmp_path / "local")


@posix_only
def test_dask_workers_need_no_files_and_stop_with_the_study(
    write_study, cluster, executor, tmp_path
):
    from shapline.engine.studies.cluster import DaskExecutor

    address, scheduler, worker = cluster
    path, trap = write_study('methods = ["paper"]'), tmp_path / "a.trap"
    local, remote, lost = (open_grid(path, tmp_path / name) for name in ("local", "dask", "lost"))
    [place] = local.run(executor)
    path.with_name("task.py").unlink()
    with worker(), closing(DaskExecutor(address)) as dask:
        assert list(remote.run(dask)) == [place]
        assert remote.outcomes[place].candidates == local.outcomes[place].candidates
        for grid, name in ((local, "local"), (remote, "dask")):
            publish(grid.study, summarise(grid.study, grid.outcomes), tmp_path / name)
        assert written(tmp_path / "dask") == written(tmp_path / "local")

        trap.write_text("hang")
        with closing(DaskExecutor(address)) as abandoned:
            abandoned.submit(next(lost._ready())[1])
            hung, _ = caught(trap)
        eventually(lambda: not is_alive(hung))

        scheduler.kill()
        scheduler.wait()
        with pytest.raises(ShaplineError, match="stopped answering"):
            list(lost.run(dask))


def test_an_address_with_no_scheduler_is_one_message(write_study, study, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("shapline.engine.studies.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        code, _, said = study(write_study(TREE_FIRST), "--trust", "--scheduler", address)
    assert code == 2 and f"No Dask scheduler answers at {address!r}" in said
