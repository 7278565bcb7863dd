import numpy as np

from shapline.cli.scores import print_scorecard, scorecard_json
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.scores.scorecard import Score, Scorecard


def test_a_negative_share_of_variance_is_said_in_words(inline, capsys):
    score = Score(np.arange(2), np.array([-1.0, -2.0]), 0.1)
    card = Scorecard(score, score, 0.5, -1.379, (0.5,))
    print_scorecard(card, describe(EnvSpec("Pendulum-v1"), inline).task)
    said = capsys.readouterr().out
    assert "50.0% on the agent's states" in said and "acts unlike the agent" in said
    assert "137" not in said
    assert scorecard_json(card)["agreement_on_rule_states"] == -1.379
