import io
import json
import re
from datetime import datetime, timedelta

import gymnasium
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.limits import MAX_LOG_BYTES
from shapline.engine.core.reading import read_head
from shapline.engine.core.tables import text as table_text
from shapline.engine.logs import recording
from shapline.engine.logs.loading import read_log
from shapline.engine.logs.log import Columns
from shapline.engine.logs.recognition import is_log
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

COUNT = 72
RANDOM = np.random.default_rng(0)
LEVEL, FLOW = RANDOM.uniform(-3, 3, COUNT).round(2), RANDOM.uniform(900, 3000, COUNT).round(1)
MODE = RANDOM.integers(2, size=COUNT)
PUMP = (LEVEL < 0).astype(int)
MOMENTS = [datetime(2026, 2, 3, 20) + timedelta(minutes=15 * i) for i in range(COUNT)]
STATES = np.column_stack([LEVEL, MODE, FLOW])


def text(delimiter=",", stamp="%Y-%m-%dT%H:%M", mark="."):
    rows = [["time", "Level (m)", "mode", "flow", "pump"]]
    for moment, level, mode, flow, pump in zip(MOMENTS, LEVEL, MODE, FLOW, PUMP, strict=True):
        level, flow = (str(value).replace(".", mark) for value in (level, flow))
        when = stamp(moment) if callable(stamp) else moment.strftime(stamp)
        rows.append([when, level, ["day", "été"][mode], flow, ["off", "on"][pump]])
    return "".join(delimiter.join(row) + "\n" for row in rows)


def since_1970(moment):
    return (moment - datetime(1970, 1, 1)).total_seconds()


def with_line(number, change):
    lines = text().splitlines()
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines)


@pytest.fixture
def read(tmp_path):
    def read(*contents, like=None, **columns):
        paths = [tmp_path / f"run{i}.csv" for i in range(1, len(contents) + 1)]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_log(paths, Columns(**columns), like)

    return read


def arrays(**more):
    return {"level": LEVEL, "flow": FLOW, "pump": PUMP} | more


@pytest.mark.parametrize(
    "content",
    [
        text(),
        *(text().encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *(text(delimiter) for delimiter in (";", "\t", ", ", " | ", "  ")),
        text(";", "%d.%m.%Y %H:%M", ","),
        text("\t", "%m/%d/%Y %I:%M:%S %p", ","),
        *(text(stamp=form) for form in ("%d/%m/%y %H:%M", "%d-%b-%Y %H:%M:%S", "%Y%m%d%H%M%S")),
        *(text(stamp=form) for form in ("%Y-%m-%d %H:%M:%S+01:00", "%a %b %d %H:%M:%S %Y")),
        text(stamp="%H:%M:%S.000"),
        text(stamp="%d/%m/%Y,%H:%M").replace("time", "date,time"),
        text(stamp=lambda moment: f"{since_1970(moment) * 1000:.0f}"),
        text(stamp=lambda moment: f"{since_1970(moment) / 86400 + 25569:.8f}"),
        text(stamp=lambda m: f"{(m - MOMENTS[0]).seconds / 60}").replace("time", "Time [min]"),
        "Tank 7, north hall\nExported:,2026-02-05\nRate,4\n\n" + text(),
        text().replace("\n", "\r\n\r\n,,,,\r\n"),
        text().replace("\n", ",\n"),
        text().replace(" (m)", "").replace("pump\n", "pump\n-,m,-,L/s,-\n"),
        "# " + text(),
        with_line(9, lambda line: f"{line}\n# a remark\n{text().splitlines()[0]}"),
        re.sub(r"[^,\n]+", r'"\g<0>"', text()),
    ],
    ids=lambda content: ascii(content[:56]),
)
def test_any_form_gives_the_clean_files_log(read, content):
    log = read(content)
    assert log.states.tolist() == STATES.tolist()
    assert log.actions[:, 0].tolist() == PUMP.tolist()
    assert (log.lengths.tolist(), log.period, log.left_out) == ([COUNT], 900, ())
    assert np.diff(log.times) == pytest.approx(900)
    assert log.task.features[:2] == (
        Feature("Level", "m"),
        Feature("mode", "", 0, 1, ("day", "été")),
    )
    assert log.task.outputs == (Choice("pump", ("off", "on")),)


@pytest.mark.parametrize("mark", ".,")
def test_a_large_log_reads_as_a_small_one(read, monkeypatch, mark):
    monkeypatch.setattr(table_text, "_BLOCK", 300)
    monkeypatch.setattr(table_text, "_LARGE", 300)
    doubtful = "1,234" if mark == "." else "1.234"
    log = read(text(";", mark=mark).replace(f"{FLOW[40]}".replace(".", mark), doubtful))
    assert log.states.tolist() == np.delete(STATES, 40, axis=0).tolist()
    assert "unreadable flow, the first at row 42" in log.warnings[-1]


def test_rows_keep_their_numbers_from_block_to_block(read, monkeypatch):
    monkeypatch.setattr(table_text, "_BLOCK", 300)
    log = read(with_line(40, lambda line: line.partition(",")[2]).replace("\n", "\r\n"))
    assert log.states.tolist() == np.delete(STATES, 38, axis=0).tolist()
    assert "row 40 of run1.csv" in log.warnings[-1]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda line: re.sub(",[^,]*", "", line, count=1), "too few or too many"),
        (lambda line: line.replace(".", ",", 1), "too few or too many"),
        (lambda line: re.sub(",[^,]*", ",", line, count=1), "unreadable Level"),
        (lambda line: re.sub(",[^,]*", ",NaN", line, count=1), "unreadable Level"),
        (lambda line: re.sub(",[^,]*", ",I/O Timeout", line, count=1), "unreadable Level"),
        (lambda line: line.rpartition(",")[0] + ",#N/A", "unreadable pump"),
        (lambda line: "soon" + line[16:], "unreadable time"),
    ],
)
def test_a_faulty_row_is_left_out_and_counted(read, change, reason):
    log = read(with_line(7, change))
    assert log.states.tolist() == np.delete(STATES, 5, axis=0).tolist()
    assert log.lengths.tolist() == [COUNT - 1]
    assert re.match(f"1 row is left out .*{reason}.* row 7 of run1.csv", log.warnings[-1])


@pytest.mark.parametrize(
    ("content", "columns", "words"),
    [
        (
            text(),
            {"inputs": ("depth",)},
            r"no column 'depth'.* time, Level \(m\), mode, flow, pump",
        ),
        (text(), {"inputs": ("flow",), "outputs": ("FLOW",)}, "flow is given as an output and"),
        (text().replace(",off", ",on"), {"outputs": ("pump",)}, "pump is constant: it is on"),
        (
            "\n".join(text().splitlines()[:9]),
            {},
            "8 usable rows, which are too few to hold any out",
        ),
        (with_line(9, lambda line: line.replace("21:45", "21:15")), {}, "backwards at row 9"),
        (text(stamp="7"), {"time": "time"}, "Time stands still"),
        (text(stamp="noon"), {"time": "time"}, "time has no times .* 'noon'"),
        (text().replace("flow,", ""), {}, "row 2, column 5: this row has 5 cells"),
        (with_line(9, lambda line: line.replace(",o", ',"o')), {}, "row 9: a quote is never"),
        (text().splitlines()[0], {}, "no rows of values"),
        (b"\x00\x01\x02\x03" * 99, {}, "not a table"),
        (b"PAR1" + bytes(99), {}, "damaged"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_bad_input_is_named(read, content, columns, words):
    with pytest.raises(ShaplineError, match=words):
        read(content, **columns)


def test_a_log_past_the_limits_is_refused(read, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(MAX_LOG_BYTES + 1)
    with pytest.raises(ShaplineError, match=r"is 4,294,967,297 bytes.*4,096 MB"):
        read_log([tmp_path / "huge.csv"])
    assert recording.MAX_LOG_ROWS > 24 * 3600 * 100
    monkeypatch.setattr(recording, "MAX_LOG_ROWS", 90)
    with pytest.raises(ShaplineError, match="144 rows, over the limit of 90"):
        read(text(), text())


def test_files_gaps_and_a_clock_that_is_set_back_start_runs(read):
    log = read(text(), text(";").replace("-02-04", "-02-05"))
    assert (log.lengths.tolist(), log.run_sources.tolist()) == ([72, 16, 56], [0, 1, 1])
    assert "gap in time starts a new run at row 18 of run2.csv" in log.notes[-1]
    log = read(text().replace("-02-04", "-02-01"))
    assert log.lengths.tolist() == [16, 56]
    assert "Time runs backwards at row 18" in log.notes[-1]


@pytest.mark.parametrize(
    "more",
    [
        {"episode": np.arange(COUNT) // 24},
        {"Run ID": np.repeat(["b", "a", "b"], 24)},
        {"terminated": np.arange(COUNT) == 23, "truncated": np.arange(COUNT) == 47},
        {"episode_starts": np.arange(COUNT) % 24 == 0},
        {"step": np.arange(COUNT) % 24},
    ],
    ids=lambda more: next(iter(more)),
)
def test_episodes_are_labels_flags_or_counts(more):
    log = read_log([arrays(**more, reward=FLOW, next_level=LEVEL)])
    assert (log.lengths.tolist(), log.period) == ([24] * 3, None)
    assert log.columns == Columns(("level", "flow"), ("pump",), "", next(iter(more)))


def test_episodes_that_take_turns_are_sorted_out():
    log = read_log([arrays(episode=np.arange(COUNT) % 2, t=np.arange(COUNT) // 2 / 50)])
    assert log.states[:, 0].tolist() == [*LEVEL[::2], *LEVEL[1::2]]
    assert (log.lengths.tolist(), log.period) == ([36, 36], 0.02)


def test_few_values_are_a_category_and_a_limit_is_a_bound():
    data = {"gear": MODE + 1, "target": 19.5 + 2 * MODE, "valve": 100 * PUMP}
    data |= {"power": LEVEL.clip(None, 1.5)}
    log = read_log([data], Columns(outputs=("valve", "power")))
    assert log.task.features == (Feature.category("gear", 2, 1), Feature("target"))
    assert log.task.outputs == (Choice("valve", ("0", "100")), Amount("power", high=1.5))
    assert log.actions[:, 0].tolist() == PUMP.tolist()


def test_a_known_task_is_matched_by_name_or_else_in_order(read):
    mode = Feature("mode", "", 3, 5, ("night", "ÉTÉ", "day"))
    task = Task.flat(
        [Feature("flow"), mode, Feature("level", "m")], [Choice("pump", ("on", "off"))]
    )
    log = read(text(), like=task)
    assert log.states.tolist() == np.column_stack([FLOW, 5 - MODE, LEVEL]).tolist()
    assert (log.task, log.actions[:, 0].tolist()) == (task, (1 - PUMP).tolist())
    plain = Task.flat(2, [Choice("action", ("a", "b"))], first_action=1)
    assert read_log([arrays(pump=PUMP + 1)], like=plain).actions[:, 0].tolist() == PUMP.tolist()
    with pytest.raises(ShaplineError, match="pump holds 0, which is no value of action"):
        read_log([arrays()], like=plain)
    with pytest.raises(ShaplineError, match="is in cm, and level is in m"):
        read(text().replace("(m)", "(cm)"), like=task)


def test_parquet_and_npz_give_vectors_a_column_each(tmp_path):
    table = pa.table({"when": MOMENTS, "obs": STATES.tolist(), "action": PUMP, "reward": FLOW})
    pyarrow.parquet.write_table(table, tmp_path / "log.parquet")
    one_more = np.vstack([STATES, STATES[:1]])
    np.savez(tmp_path / "log.npz", obs=one_more, action=PUMP[:, None], infos=[{}] * COUNT, seed=1)
    for source in (tmp_path / "log.parquet", table, tmp_path / "log.npz"):
        for columns in (Columns(), Columns(("obs",), ("action",))):
            log = read_log([source], columns)
            assert log.task.feature_names == ("obs_0", "obs_1", "obs_2")
            assert (log.states.tolist(), log.actions[:, 0].tolist()) == (STATES.tolist(), [*PUMP])
    assert "left out" in log.notes[0] and "infos, seed" in log.notes[0]
    assert read_log([table]).times[0] == since_1970(MOMENTS[0])
    assert is_log(tmp_path / "log.parquet") and is_log(tmp_path / "log.npz")


def test_a_minari_data_set_names_its_own_spaces(tmp_path):
    h5py = pytest.importorskip("h5py")
    box = {"type": "Box", "dtype": "float32", "shape": [1], "low": [-4], "high": [4]}
    gear = {"type": "Discrete", "dtype": "int64", "start": 5, "n": 2}
    seen = {
        "type": "Dict",
        "subspaces": {"level_m": box, "x": {"type": "Tuple", "subspaces": [gear]}},
    }
    about = {"observation_space": json.dumps(seen), "action_space": json.dumps(gear)}
    about["env_spec"] = gymnasium.spec("CartPole-v1").to_json().replace("CartPole", "os:Own")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/metadata.json").write_text(json.dumps(about))
    with h5py.File(tmp_path / "data/main_data.hdf5", "w") as file:
        for number, rows in enumerate(np.arange(COUNT).reshape(18, 4)):
            file[f"episode_{number}/observations/level_m"] = np.append(LEVEL[rows], 0)[:, None]
            file[f"episode_{number}/observations/x/_index_0"] = np.append(MODE[rows], 0) + 5
            file[f"episode_{number}/actions"] = PUMP[rows] + 5
    log = read_log([tmp_path])
    assert is_log(tmp_path) and is_log(tmp_path / "data/main_data.hdf5")
    assert log.task.features == (Feature("level_m", "m", -4, 4), Feature.category("x_0", 2, 5))
    assert log.states.tolist() == np.column_stack([LEVEL, MODE + 5]).tolist()
    assert (log.actions[:, 0].tolist(), log.lengths.tolist()) == (PUMP.tolist(), [4] * 18)
    assert log.environment == ""


def test_q_tables_and_rules_are_not_logs(tmp_path):
    def table(header, *columns):
        stream = io.StringIO()
        np.savetxt(stream, np.column_stack(columns), "%g", ",", header=header, comments="")
        return stream.getvalue()

    states = np.arange(COUNT)
    for content, wanted in {
        text(): True,
        table("level,flow,pump", LEVEL, FLOW, PUMP): True,
        table("level,flow,u", LEVEL, FLOW, LEVEL): True,
        table("left,right", LEVEL, FLOW): False,
        table("action_0,action_1", LEVEL, FLOW): False,
        table("state,left,right,action", states, LEVEL, FLOW, PUMP): False,
        table("state,action", states, PUMP): False,
        table("", LEVEL, FLOW, PUMP): False,
        "if time > 3:\n    on\nelse:\n    off\n": False,
    }.items():
        (tmp_path / "it.csv").write_text(content, encoding="utf-8")
        assert is_log(tmp_path / "it.csv") == wanted, content[:30]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_the_head_of_a_file_may_end_inside_a_character(tmp_path, encoding):
    content = "# 温度が高い, “hot”\n" * 9
    (tmp_path / "it.txt").write_text(content, encoding)
    for size in range(40, 120, 4):
        head = read_head(tmp_path / "it.txt", size)
        assert head and content.startswith(head)
