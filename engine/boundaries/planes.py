"""Step 6: a linear boundary through boundary states, by one of five regressions."""

import warnings
from typing import Literal

import numpy as np

from ..core.arrays import Array

BoundaryFit = Literal["tls", "ols", "robust", "logistic", "svm"]


def fit_plane(points: Array, sides: Array, states: Array, fit: BoundaryFit) -> Array:
    """Weights and then a constant, (n + 1,), in raw units and of either sign.

    points: (p, n), the boundary states. sides: (p,), boolean, which only the two classifiers
    read. states: (m, n), all that were explained.
    """
    plane, scale = np.zeros(points.shape[1] + 1), states.std(axis=0)
    kept = _independent_columns(points, scale)
    if not kept:
        return plane
    centre = points[:, kept].mean(axis=0)
    near, every = ((each[:, kept] - centre) / scale[kept] for each in (points, states))
    normal, offset = _fit(near, sides, _thinnest(near, every), fit)
    plane[kept] = normal / scale[kept]
    plane[-1] = offset - plane[kept] @ centre
    return plane


def _independent_columns(points: Array, scale: Array) -> list[int]:
    """A constant or duplicated feature would fit any points perfectly, and decide nothing."""
    centred = (points - points.mean(axis=0)) / np.where(scale > 0, scale, np.inf)
    kept: list[int] = []
    basis = np.empty_like(centred.T)
    for i, rest in enumerate(centred.T):
        known = basis[: len(kept)]
        for _ in range(2):  # Gram–Schmidt needs a second pass to stay orthogonal.
            rest = rest - (known @ rest) @ known
        if rest.std() > 1e-5:
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(i)
    return kept


def _thinnest(points: Array, states: Array) -> Array:
    """Total least squares, in coordinates in which all the states spread equally every way.

    Where features move together, every state lies near one plane. That plane would fit the
    boundary states best too, and it says nothing of the action.
    """
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(states.T, bias=True)))
    whiten = axes / np.sqrt(np.maximum(variances, 1e-12))
    white = points @ whiten
    normal = whiten @ np.linalg.eigh(white.T @ white)[1][:, 0]
    return np.asarray(normal / np.linalg.norm(normal))


def _fit(points: Array, sides: Array, normal: Array, fit: BoundaryFit) -> tuple[Array, float]:
    """The normal and offset for centred, standardised points, given that of total least squares."""
    classifier = fit in ("logistic", "svm")
    if fit == "tls" or (len(set(sides)) < 2 if classifier else len(normal) < 2):
        return normal, 0.0

    from sklearn.linear_model import HuberRegressor, LinearRegression, LogisticRegression
    from sklearn.svm import LinearSVC

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Points on the boundary are often hard to separate.
        if classifier:
            model = LogisticRegression(C=100) if fit == "logistic" else LinearSVC(C=100, dual=False)
            model.fit(points, sides)
            return model.coef_[0], float(model.intercept_[0])
        # Regress the feature that the boundary is least parallel to.
        target = int(np.abs(normal).argmax())
        model = LinearRegression() if fit == "ols" else HuberRegressor()
        model.fit(np.delete(points, target, axis=1), points[:, target])
        return np.insert(model.coef_, target, -1.0), float(model.intercept_)
