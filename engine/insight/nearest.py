"""The nearest point within some walls, and the nearest at which a function turns true.

Steps are scaled, so that their Euclidean length is the distance.
"""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array

_REACHES = np.geomspace(1e-3, 30, 48)
_DIRECTIONS = 96
# Each round tries directions this far around the best so far. The first tries them all.
_SPREADS = (1e3, 0.4, 0.15, 0.05)


def least_distance(rows: Array, needs: Array) -> Array | None:
    """The shortest x with ``rows @ x >= needs``, if there is one.

    Non-negative least squares gives it exactly (Lawson and Hanson, 1974, chapter 23).
    """
    from scipy.optimize import nnls

    reach = needs.max(initial=0)
    if not (np.isfinite(rows).all() and np.isfinite(needs).all()):
        return None
    if reach <= 0:
        return np.zeros(rows.shape[1])
    system, target = np.vstack([rows.T, needs / reach]), np.eye(rows.shape[1] + 1)[-1]
    weights, miss = nnls(system, target, maxiter=50 * len(needs))
    residual = system @ weights - target
    return -reach * residual[:-1] / residual[-1] if miss > 1e-7 else None


def along_rays(holds: Callable[[Array], Array], size: int) -> Array | None:
    """The shortest step (size,) found for which ``holds``, which takes steps (m, size)."""
    random, axes = np.random.default_rng(0), np.vstack([np.eye(size), -np.eye(size)])
    best = _first_hit(holds, axes)
    for spread in _SPREADS if size > 1 else ():
        centre = 0 if best is None else best / np.linalg.norm(best)
        rays = centre + spread * random.normal(size=(_DIRECTIONS, size)) / size**0.5
        found = _first_hit(holds, rays / np.linalg.norm(rays, axis=1, keepdims=True))
        best = min((s for s in (best, found) if s is not None), key=lambda s: s @ s, default=None)
    return best


def _first_hit(holds: Callable[[Array], Array], rays: Array) -> Array | None:
    reaches, best = _REACHES, None
    for _ in range(3):
        hits = holds((reaches[:, None, None] * rays).reshape(-1, rays.shape[1]))
        hits = hits.reshape(len(reaches), -1)
        if not hits.any():
            break
        first = int(hits.any(axis=1).argmax())
        rays = rays[hits[first]]
        best = reaches[first] * rays[0]
        reaches = np.linspace(reaches[first - 1] if first else 0, reaches[first], 17)
    return best
