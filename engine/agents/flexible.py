"""A model that can follow nearly any controller, and that nobody could read."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import Array
from ..core.job import current_job
from ..tasks.outputs import Amount, Output
from ..tasks.policy import Oracle
from ..tasks.task import Task

_LEAST_CHANCE = 1e-4


class FlexibleModel(Oracle):
    """For each output, a linear model and then boosted trees that also read its predictions.

    Trees alone follow a slope or a slanted boundary only in steps. It is fitted to states (m, n)
    and actions (m, o). A choice's scores are the logarithms of its actions' probabilities.
    """

    def __init__(self, task: Task, states: Array, actions: Array, trees: int = 60) -> None:
        self.task = task
        self._centre, self._spread = states.mean(axis=0), states.std(axis=0) + 1e-12
        with _quietly():
            pairs = zip(task.outputs, actions.T, strict=True)
            self._models = [_fitted(*pair, self._scaled(states), trees) for pair in pairs]

    def scores(self, states: Array) -> Array:
        with _quietly():
            pairs = zip(self.task.outputs, self._models, strict=True)
            return np.hstack([_scores(o, *model, self._scaled(states)) for o, model in pairs])

    def _scaled(self, states: Array) -> Array:
        return (np.asarray(states, float) - self._centre) / self._spread


@contextmanager
def _quietly() -> Iterator[None]:
    """On one thread. That a separable logistic regression does not converge is no news."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # noqa: F401 - loads OpenMP
    from sklearn.exceptions import ConvergenceWarning

    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def _fitted(output: Output, values: Array, inputs: Array, trees: int) -> tuple[Any, Any]:
    from sklearn.dummy import DummyClassifier
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.linear_model import LogisticRegression, Ridge

    current_job().check()
    settings = {
        "max_iter": trees,
        "learning_rate": 8 / (trees + 10),
        "max_leaf_nodes": 16,
        "min_samples_leaf": int(np.clip(len(values) // 50, 3, 20)),
        "l2_regularization": 1.0,
        "early_stopping": False,
        "random_state": 0,
    }
    if isinstance(output, Amount):
        # At a bound, the log does not say what the formula gave.
        weights = 1e-6 + ((values > output.low) & (values < output.high))
        linear = Ridge(1e-6).fit(inputs, values, weights)
        rest = values - output.limited(linear.predict(inputs))
        return linear, HistGradientBoostingRegressor(**settings).fit(_with(linear, inputs), rest)
    if not np.ptp(values):
        return None, DummyClassifier().fit(inputs, values)
    linear = LogisticRegression(C=100, max_iter=60).fit(inputs, values)
    return linear, HistGradientBoostingClassifier(**settings).fit(_with(linear, inputs), values)


def _with(linear: Any, inputs: Array) -> Array:
    if linear is None:
        return inputs
    predict = getattr(linear, "predict_proba", linear.predict)
    return np.column_stack([inputs, predict(inputs)])


def _scores(output: Output, linear: Any, trees: Any, inputs: Array) -> Array:
    seen = _with(linear, inputs)
    if isinstance(output, Amount):
        return output.limited(output.limited(seen[:, -1]) + trees.predict(seen))[:, None]
    chances = np.zeros((len(inputs), output.n_scores))
    chances[:, trees.classes_.astype(int)] = trees.predict_proba(seen)
    return np.log(chances + _LEAST_CHANCE)
