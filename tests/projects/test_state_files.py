import io
import random
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.limits import MAX_STATE_FILE_BYTES
from shapline.engine.projects.state_file import read_states
from shapline.engine.tasks.codec import Codec, Part
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.naming import task_of, unnamed_choice
from shapline.engine.tasks.task import Task

FEATURES = ("x", "pole_angle", "speed")
STATES = [[0.5, -1.25, 3.0], [1e-05, 1234.5, -0.125]]
CLEAN = "x,pole_angle,speed\n0.5,-1.25,3\n1e-05,1234.5,-0.125\n"


def flat(*features):
    named = [Feature(each) if isinstance(each, str) else each for each in features]
    return Task.flat(named, [unnamed_choice(2)])


def with_states(part):
    return task_of(Codec((part,)), Codec((Part.discrete(2),)), "it")


MODE = Feature("mode", "", 1.0, 3.0, ("low", "Half open", "high"))
DOOR = Feature("door", "", 0.0, 1.0, ("shut", "open"))
PLANT = flat(MODE, "level", DOOR)
DIAL = with_states(Part.discrete(6, start=10))
BOARD = with_states(replace(Part.discrete(6), table=tuple(divmod(i, 3) for i in range(6))))


@pytest.fixture
def read(tmp_path):
    def read(content, features=FEATURES, **options):
        path = tmp_path / "states"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        task = features if isinstance(features, Task) else flat(*features)
        return read_states(path, task, **options)

    return read


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", "   ", ", ", " | ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", ",\n", "\n,,\n")),
        *(CLEAN.replace(",", delimiter).replace(".", ",") for delimiter in ";\t "),
        ("Mesuré à 20 °C\n" + CLEAN).encode("cp1252"),
        "Run,7,2024\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        f"```csv\n{CLEAN}```",
        "0.5,−1.25,3\n1E-5,1234.5,-.125",
        "States of run 7\n0.5,-1.25,3\n1e-05,1234.5,-0.125",
        '"0,5","-1,25","3"\n"0,00001","1.234,5","-0,125"',
        "# speed x pole_angle\n3 0.5 -1.25\n# note\n-0.125 1e-05 1234.5",
        "SPEED,Pole Angle (rad),reward,X [m]\n3,-1.25,1,0.5\n-0.125,1234.5,,1e-05",
        "x,pole_angle,speed\nm,rad,m/s\n0.5,-1.25,3\nx,pole_angle,speed\n1e-05,1234.5,-0.125",
        "S2,s0,s1\n3,0.5,-1.25\n-0.125,1e-05,1234.5",
        "s1,s2,s3\n0.5,-1.25,3\n1e-05,1234.5,-0.125",
        "obs_2,obs_0,obs_1,action\n3,0.5,-1.25,1\n-0.125,1e-05,1234.5,0",
        ",0,1,2\n0,0.5,-1.25,3\n1,1e-05,1234.5,-0.125",
        ",x,pole_angle,speed\n7,0.5,-1.25,3\n2,1e-05,1234.5,-0.125",
        ",p,q,r\n7,0.5,-1.25,3\n2,1e-05,1234.5,-0.125",
        '"x" "pole_angle" "speed"\n"1" 0.5 -1.25 3\n"2" 1e-05 1234.5 -0.125',
        '"x","pole_angle","speed"\n"4",0.5,-1.25,3\n"1",1e-05,1234.5,-0.125',
        "# speed,x,pole_angle\n3 0.5 -1.25\n-0.125 1e-05 1234.5",
        "X POLE ANGLE SPEED\n0.5 -1.25 3\n1e-05 1234.5 -0.125",
        "x,pole_angle,speed,note\n0.5,-1.25,3\n1e-05,1234.5,-0.125,late, again",
        "next_s_0,next_s_1,next_s_2,s_0,s_1,s_2\n1,1,1,0.5,-1.25,3\n1,1,1,1e-05,1234.5,-0.125",
        "Date:,2024-01-02\n0.5,-1.25,3\n1e-05,1234.5,-0.125",
        "1,0.5,-1.25,3\n2,1e-05,1234.5,-0.125",
        "[[0.5, -1.25, 3.],\n [1e-05, 1234.5, -0.125]]",
        npy(STATES),
        npy(np.asfortranarray(STATES).astype(">f8")),
        npy(np.reshape(STATES, (2, 3, 1))),
    ],
    ids=lambda content: ascii(content[:30]),
)
def test_any_form_gives_the_clean_files_states(read, content):
    assert read(content).states.tolist() == STATES


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no states"),
        ("x,pole_angle,speed\n", "no states"),
        ("0.5,oops,3\n1,2,3", "row 1, column 2: 'oops'"),
        ("#DIV/0!,2,3\n1,2,3", "row 1, column 1"),
        ("1,2,3\n\n4,,6", "row 3, column 2: the cell is empty"),
        ("1,2,3\n4,5", "row 2, column 3"),
        ("1.5,2,3\n4,5,6,7", "row 2, column 4: this row has 4 cells"),
        ("1,2,3\n" * 999 + "4," * 999, "row 1000, column 4: this row has 999 cells"),
        ("a,x,pole_angle,speed,r\n1,2,3,4,5\n2,3,4,5", "row 3, column 5: this row has 4 cells"),
        ("a,x,pole_angle,speed,r\n1,2,3,4,5,\n2,3,4,5,\n1,2,3,4,5,", "row 3, .* has 4 cells"),
        ("a,x,pole_angle,speed\n1,2,3\n2,3,4", "row 2, .* 3 cells, and the header has 4"),
        ("x,pole_angle,speed\n1,2,3,\n0,5,2,3\n1,2,3,", "row 3, .* has 4 cells"),
        ("step,x,pole_angle,speed\n1,2,3,4,5\n2,3,4,5,6", "row 2, .* has 5 cells"),
        ("x,1,2,3\npole_angle,4,5,6\nspeed,7,8,9", "names run down this column"),
        ("1,2,3\n4,nan,6", "row 2, column 2: 'nan' is not a finite"),
        ("1,2,3\n4,1_0,6", "row 2, column 2"),
        ("1.5,2\n3,4", "2 values, but a state has 3"),
        ("0,5,1,25,3,5\n0,5,1,25,3,5", "6 values"),
        ("1,234\t2\t3", "row 1, column 1: 1,234 may be a decimal or 1234"),
        ("0,5;1.234;3", "row 1, column 2: 1.234 may be"),
        ("speed,angle,x\n1,2,3", "no column is titled pole_angle"),
        ("x,x,pole_angle,speed\n1,2,3,4", "row 1, column 2: a second column"),
        (",x,speed\n0,1.5,2\n1,3,4", "2 values"),
        ("0,1,2\n0.5,0.5,0.5", "a state or the columns' numbers"),
        (",x,pole_angle,speed\n0,1,2,3\nTotal,1,2,3", "row 3, column 1: this row is a summary"),
        (b"PK\x03\x04\x14\0\0\0\x08\0" + bytes(50), "neither CSV nor"),
        (npy([[1.0, 2.0]]), r"\(1, 2\), but a state has 3"),
        (npy([[1.0, 2.0, np.inf]]), "row 1, column 3"),
        (npy(np.array([print], object)), "object values"),
        (npy(STATES)[:-1], "do not make an array"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_doubt_is_a_message_with_its_place(read, content, words):
    with pytest.raises(ShaplineError, match=words):
        read(content)


def test_what_is_assumed_is_said(read):
    assert not read(CLEAN).warnings
    assert "index" in read("0,1,2,3\n1,4,5,6").warnings[0]
    assert "x, pole_angle, speed" in read("p,q,r\n1,2,3").warnings[0]


def test_a_unit_must_be_the_features_own(read):
    task = flat(Feature("x", "m"), Feature("turn", "rad/s"))
    assert read("x (metres),turn [raw]\n1,2", task).states.tolist() == [[1, 2]]
    for content in ("x,turn (deg/sec)\n1,2", "x,turn\nm,°/s\n1,2", "x_m,turn_deg_s\n1,2"):
        with pytest.raises(ShaplineError, match=r"column 2: .* in (deg|°)/s.* turn is in rad/s"):
            read(content, task)


def test_one_feature_with_decimal_commas(read):
    assert read("x\n0,5\n-2\n7,25", ["x"]).states.tolist() == [[0.5], [-2], [7.25]]
    assert read("-0,5\n7,25\n", ["x"]).states.tolist() == [[-0.5], [7.25]]
    with pytest.raises(ShaplineError, match="may be an index"):
        read("0,5\n1,25", ["x"])


@pytest.mark.parametrize(
    "content",
    ["1.5,2\n3,4", ",0,1\n0,1.5,2\n1,3,4", "s1;s0;note\n2;1,5;7\n4;3;8", "a b\n1.5 2\n3 4"],
)
def test_the_file_gives_the_width_when_nothing_else_does(read, content):
    assert read(content, ()).states.tolist() == [[1.5, 2], [3, 4]]
    assert read(content, ["s0"], or_more=True).states.tolist() == [[1.5], [3]]


def csv(rows, header=""):
    return header + "\n" + "\n".join(",".join(f"{cell:g}" for cell in row) for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        "1,0.5,0\n2,7,1",
        "low,0.5,shut\nHalf open,7,open",
        "LOW;0,5;false\nhalf open;7;TRUE",
        "door,level,mode,note\nshut,0.5,low,high\n1,7,2.0,x",
        ",mode,level,door\n0,low,0.5,shut\n1,Half open,7,open",
        npy([[1, 0.5, 0], [2, 7, 1]]),
    ],
    ids=lambda content: ascii(content[:30]),
)
def test_a_category_is_an_integer_or_a_name(read, content):
    file = read(content, PLANT)
    assert (file.states.tolist(), file.warnings) == ([[1, 0.5, 0], [2, 7, 1]], ())


@pytest.mark.parametrize("header", ["", "mode,door\n"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_file_may_hold_no_number_at_all(read, header, delimiter):
    content = (header + "high,open\nHalf open,shut").replace(",", delimiter)
    assert read(content, flat(MODE, DOOR)).states.tolist() == [[3, 1], [2, 0]]
    assert read("Half open\nlow", flat(MODE)).states.tolist() == [[2], [1]]


def test_a_discrete_observation_has_three_forms(read):
    one_hot, titles = np.eye(6)[[5, 0, 3]], ",".join(f"s{i}" for i in range(6))
    backwards = csv(one_hot[:, ::-1], ",".join(reversed(titles.split(","))))
    for content in (csv(one_hot), csv(one_hot, titles), backwards, npy(one_hot)):
        assert read(content, DIAL).states.tolist() == [[15], [10], [13]]
        assert read(content, BOARD).states.tolist() == [[1, 2], [0, 0], [1, 0]]
    for content in ("15\n10\n13", "reward,state\n1,15\n1,10\n0,13", npy([15, 10, 13])):
        assert read(content, DIAL).states.tolist() == [[15], [10], [13]]
    for content in (
        *("5\n0\n3", ",state\n0,5\n1,0\n2,3", npy([5, 0, 3]), npy([[5], [0], [3]])),
        *("1,2\n0,0\n1,0", "state_1,state_0\n2,1\n0,0\n0,1", npy([[1, 2], [0, 0], [1, 0]])),
    ):
        assert read(content, BOARD).states.tolist() == [[1, 2], [0, 0], [1, 0]]
    assert read(npy(one_hot[0]), DIAL).states.tolist() == [[15]]
    assert "2 numbers" in read(npy([1, 2]), BOARD).warnings[0]


def test_the_time_follows_a_discrete_observation_in_any_form(read):
    for content in ("4,0.5", "1,1,0.5", "0,0,0,0,1,0,0.5", "time_left,state\n0.5,4", npy([4, 0.5])):
        assert read(content, BOARD.with_time_feature()).states.tolist() == [[1, 1, 0.5]]


def test_named_states_are_values_or_the_titles_of_one_hot_columns(read):
    task = replace(with_states(Part.discrete(3, start=1)), features=(MODE,))
    for content in ("high\nlow", "mode\n3\nlow", "high,low,Half open\n1,0,0\n0,1,0"):
        assert read(content, task).states.tolist() == [[3], [1]]


@pytest.mark.parametrize(
    ("task", "content", "words"),
    [
        (PLANT, "1,0.5,0\n\n4,7,1", "row 3, column 1: 4 is no value of mode.*1 to 3.*low, Half"),
        (PLANT, "level,door,mode\n1,0.5,1", "row 2, column 2: 0.5 is no value of door"),
        (PLANT, "low,1,shut\nlow,1,ajar", "row 2, column 3: 'ajar' is no value of door"),
        (PLANT, "lo,1,shut\nlow,1,open", "row 1, column 1: 'lo' is no value of mode"),
        (PLANT, npy([[1, 1, 1], [0, 1, 1]]), "row 2, column 1: 0 is no value of mode"),
        (DIAL, "10\n9", "row 2, column 1: 9 is no value of state.*from 10 to 15"),
        (DIAL, "1,0,0,0,0,0\n0,1,0,1,0,0", "row 2, column 4: .* one 1, and this has 2"),
        (DIAL, npy(np.zeros((1, 6))), "row 1, column 1: .* this has 0"),
        (DIAL, "s0,s1,s2,s3\n1,0,0,0", "4 values.*state; or 6 with the state one-hot"),
        (DIAL, "", "no states"),
        (BOARD, "1,2\n1,3", "row 2, column 2: 3 is no value of state_1"),
        (with_states(replace(Part.discrete(3), table=((0, 0), (0, 1), (1, 0)))), "1,1", "no state"),
    ],
    ids=lambda value: ascii(value[:24]) if isinstance(value, str) else "",
)
def test_a_value_that_is_no_state_is_refused_with_its_place(read, task, content, words):
    with pytest.raises(ShaplineError, match=words):
        read(content, task)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(MAX_STATE_FILE_BYTES + 1)
    with pytest.raises(ShaplineError, match="over the limit"):
        read_states(tmp_path / "huge.csv", flat(*FEATURES))


def test_damage_gives_a_message_or_finite_states(read):
    dice, accepted = random.Random(0), 0
    for _ in range(250):
        content = bytearray(dice.choice([CLEAN.encode(), CLEAN[19:].encode(), npy(STATES)]))
        for _ in range(dice.randint(1, 4)):
            start = dice.randrange(len(content) + 1)
            content[start : start + dice.choice([0, 1, 5, 99])] = dice.choices(
                b",;\t \n\"'#.-e09[\0\xff", k=dice.randint(0, 2)
            )
        features = dice.choice([FEATURES, FEATURES, ("x",), ()])
        with suppress(ShaplineError):
            states = read(content, features, or_more=dice.random() < 0.2).states
            assert np.isfinite(states).all()
            assert len(states) and states.shape[1] == (len(features) or states.shape[1])
            accepted += 1
    assert accepted > 10
