"""The part of the state plot that lies outside a log's recorded ranges."""

import numpy as np

from ...engine.core.arrays import Array
from ..model.workspace import Workspace
from ..theme import theme
from .overlays import Shape


def unrecorded_shapes(workspace: Workspace, low: Array, high: Array) -> list[Shape]:
    """Bands around the recorded box, within a view from ``low`` to ``high`` (2,)."""
    agent, axes = workspace.session.log, workspace.selection.axes
    if agent is None:
        return []
    box = np.array([low, high])
    for side, column in enumerate(dict.fromkeys(axes)):
        if column < len(agent.task.features) and not agent.task.features[column].is_category:
            box[:, side] = agent.ranges[:, column].clip(low[side], high[side])
    (left, bottom), (right, top) = box
    bands = (
        (low[0], low[1], left, high[1]),
        (right, low[1], high[0], high[1]),
        (left, low[1], right, bottom),
        (left, top, right, high[1]),
    )
    return [
        Shape(np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]), (theme().colours.faint, 0.4))
        for x0, y0, x1, y1 in bands
        if x1 > x0 and y1 > y0
    ]
