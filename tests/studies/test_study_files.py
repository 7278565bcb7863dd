import random
from contextlib import suppress
from pathlib import Path

import pytest

from shapline.engine.core.errors import ShaplineError
from shapline.engine.studies.study_file import read_study

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
AGENTS, METHODS = 'agents = ["a.zip"]\n', 'methods = ["paper"]\n'
FULL = """
title = "Études"
seeds = [3, 1]
episodes = 30
max_terms = 9

[[agents]]
source = "agents/a.zip"
normalize = "stats.pkl"
env = "tasks.py:make"
env_args = { gravity = -5 }
max_terms = 12
budget = 1e5

[[agents]]
source = "example:ppo-CartPole-v1"

[[methods]]
method = "faithful"

[[methods]]
method = "faithful"
label = "free"
form = "plain"
max_terms = "none"

[[methods]]
method = "viper"
max_terms = "faithful"
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "s.toml").write_bytes(text.encode(encoding))
        return read_study(tmp_path / "s.toml")

    return read


def test_paths_start_at_the_file_and_the_nearest_setting_wins(read, tmp_path):
    study = read(FULL)
    (own, example), (faithful, free, tree) = study.agents, study.methods
    assert (own.source, own.normalize) == (str(tmp_path / "agents/a.zip"), tmp_path / "stats.pkl")
    assert study.named_code == [f"{tmp_path / 'tasks.py'}:make"]
    assert (example.name, example.source) == ("ppo-CartPole-v1", "example:ppo-CartPole-v1")
    assert study.settings_for(own, faithful) == {"episodes": 30, "max_terms": 12, "budget": 100_000}
    assert study.settings_for(example, faithful)["max_terms"] == 9
    assert study.settings_for(own, free)["max_terms"] is None
    assert study.settings_for(own, free)["form"] == "plain"
    assert (tree.terms_of, tree.reference) == ("faithful", "faithful")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_is_the_same_study(read, encoding):
    assert read(FULL.replace("\n", "\r\n"), encoding) == read(FULL)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "it has no agents"),
        (AGENTS, "it has no methods"),
        ("seeds = [0", "is not valid TOML"),
        (r'agents = ["C:\Users\a.zip"]', "'single quotes'"),
        (AGENTS + METHODS + "seed = 1", "no key 'seed'. Did you mean seeds?"),
        (AGENTS + METHODS + "seeds = 3", "such as [0, 1, 2], not 3"),
        (AGENTS + METHODS + "seeds = [true]", "seeds must be a list of whole numbers"),
        (AGENTS + METHODS + "seeds = [1, 1]", "2 seeds are 1"),
        (AGENTS + METHODS + "budget = 0", "budget must be a whole number from 1"),
        (AGENTS + METHODS + "episodes = nan", "episodes must be a whole number"),
        (AGENTS + METHODS + "features = []", "features must be a list of names"),
        (AGENTS + METHODS + "clusters = 1", "from 2 to 20"),
        (AGENTS + METHODS + 'boundary_fit = "svn"', "Did you mean svm?"),
        (AGENTS + METHODS + 'max_terms = "paper"', "in a method the label of another"),
        (AGENTS + 'methods = ["paper", "cart"]', "method 2: there is no method 'cart'. Choose"),
        (AGENTS + 'methods = ["paper", "paper"]', "Give each its own label"),
        (METHODS + 'agents = ["a", "a"]', "Give each its own name"),
        (METHODS + '[agents]\nsource = "a"', "with two brackets"),
        (METHODS + '[[agents]]\nname = "a"', "agent 1: source is missing"),
        (METHODS + '[[agents]]\nsource = "a\\u0000"', "one line of text"),
        (METHODS + '[[agents]]\nsource = "a"\nseeds = [1]', "seeds belongs at the top"),
        (METHODS + 'agents = [{source = "a", max_steps = 5}]', "max_steps needs env"),
        (METHODS + 'agents = [{source = "a", env = "E", env_args = 1}]', "env_args must be"),
        (METHODS + 'agents = [{source = "a", env = "E", time_feature = 1}]', "true or false"),
        (AGENTS + METHODS + 'form = "score"', "no form 'score'. Did you mean scores?"),
        (AGENTS + 'methods = [{method = "viper", boundary_fit = "ols"}]', "viper has no use for"),
        (AGENTS + 'methods = [{method = "viper", max_terms = "x"}]', "The labels are: viper"),
        (AGENTS + 'methods = [{method = "viper", reference = "viper"}]', "that method itself"),
        (
            AGENTS + 'methods = [{method = "viper", max_terms = "tuned"},'
            '{method = "tuned", max_terms = "viper"}]',
            "circle: viper → tuned → viper",
        ),
    ],
)
def test_each_mistake_is_named(read, text, words):
    with pytest.raises(ShaplineError) as refusal:
        read(text)
    assert words in str(refusal.value)
    assert "s.toml" in str(refusal.value)


def test_any_value_under_any_key_gives_a_study_or_a_message(read):
    values = ["[]", "{}", "-1", "inf", '""', "true", "2020-01-01", "[[1]]", "[{}]", '"x"', "{a=1}"]
    lines, chance, studies = FULL.splitlines(), random.Random(0), []
    for _ in range(400):
        row = chance.choice([row for row, line in enumerate(lines) if " = " in line])
        changed = f"{lines[row].split()[0]} = {chance.choice(values)}"
        with suppress(ShaplineError):
            studies.append(read("\n".join([*lines[:row], changed, *lines[row + 1 :]])))
    assert 0 < len(studies) < 100


@pytest.mark.parametrize("path", sorted(BENCHMARKS.glob("*.toml")), ids=lambda path: path.stem)
def test_the_benchmarks_name_agents_that_exist(path, public_agents):
    study = read_study(path)
    assert bool(study.named_code) == ("--trust" in path.read_text("utf-8"))
    assert all(Path(code.rpartition(":")[0]).is_file() for code in study.named_code)
    assert all(a.source.startswith("example:") or Path(a.source).exists() for a in study.agents)
