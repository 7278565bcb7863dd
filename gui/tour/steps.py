"""The paper's six steps: what each says, and what it draws."""

from dataclasses import replace

import numpy as np

from ...engine.core.arrays import Array
from ...engine.insight.derivation import Border
from ...engine.rules.formulas import Sum
from ...engine.tasks.features import Feature
from ...engine.tasks.outputs import Amount
from ..plots.categories import value_text
from ..plots.marks import AGREES
from ..theme import theme
from ..widgets.legend import Key
from ..wording import counted, number, significant
from .picture import Line, Picture
from .scene import Cast, Scene, Text

_MOST_LISTED = 4
_RULE = "The paper's rule: what these steps give"


def visited_states(cast: Cast) -> Scene:
    found, row = cast.found, cast.example
    features, (classes, keys, scale) = found.task.features, cast.by_action()
    origin = "run, and each dot is one state that it visited"
    origin = "recorded, and each dot is one row of the log" if cast.is_log else origin
    caption = f"{len(found.states):,} states."
    if len(features) > 2:
        caption += " The axes are two features that tell actions apart. Colours can overlap here,"
        caption += " since the other features are out of sight."
    if any(features[axis].is_category for axis in found.axes):
        caption += " A category's dots are spread over its band."
    state = zip(features, found.states[row], strict=True)
    lines = [f"{each.name} = {value_text(each, value)} {each.unit}" for each, value in state]
    lines += ["", f"The {cast.subject} chose {cast.action(found.actions[row])}"]
    others = "Each output goes through these steps by itself." * (len(found.task.outputs) > 1)
    return Scene(
        f"Collect the states that the {cast.subject} visits",
        "the states that Eq. 2 averages over",
        (
            f"The {cast.subject} was {origin}: "
            f"the values of {counted(len(features), 'feature')} at one moment.",
            "A dot's colour is the action chosen there, and the aim is a short, readable rule "
            "that chooses the same.",
        ),
        (replace(cast.states(classes, caption), ringed=np.array([row])), None),
        (None, Text("The ringed state", "\n".join(lines), others)),
        [*keys, _key("◯", "one state, as an example")],
        scale,
    )


def shapley_vectors(cast: Cast) -> Scene:
    found, row = cast.found, cast.example
    (classes, keys, scale), ring = cast.by_action(), np.array([row])
    values, names = cast.explanation.values, found.task.feature_names
    n, k = values.shape[1:]
    points = values[:, list(found.axes), found.score].astype(float)
    across, up = (Feature(f"Shapley value of {names[axis]}") for axis in found.axes)
    if n == 1:
        across, points[:, 0] = found.task.features[0], found.states[:, 0]
    caption = "A vector has a number for each feature"
    caption += f" and action, {n * k} in all" if k > 1 else ""
    if n * k > 2:
        caption += f". These are {'two' if n > 1 else 'those'} of them"
        caption += f", for {cast.action(found.score)}" if k > 1 else ""
    caption += "." + " They explain a flexible model that was fitted to the log." * cast.is_log
    if n == 2 and k > 1 and np.isin(cast.explanation.output, (0, 1)).all():
        caption += " The two always add up to one total where it is chosen and to another where it"
        caption += " is not, so the dots form two lines."
    return Scene(
        "Turn each state into a Shapley vector",
        "Eq. 1 to 4",
        (
            f"In each state, every feature gets a share of the credit for the {cast.subject}'s "
            "choice, its Shapley value: how far knowing that feature moves the choice "
            "from the average one.",
            "A state's shares together are its Shapley vector, so each dot on the left has a twin "
            "on the right, where states decided for the same reasons lie together.",
        ),
        (replace(cast.states(classes, _worked_example(cast)), ringed=ring), None),
        (Picture("Shapley vectors", (across, up), points, classes, caption, ring), None),
        [*keys, _key("◯", "one state, and its vector")],
        scale,
        [row],
    )


def _worked_example(cast: Cast) -> str:
    found, explanation, row = cast.found, cast.explanation, cast.example
    values = explanation.values[row, :, found.score]
    shown = list(dict.fromkeys(found.axes))
    shares = [(found.task.feature_names[axis], values[axis]) for axis in shown]
    shares += [("the rest", values.sum() - values[shown].sum())] * (len(values) > len(shown))
    base, total = explanation.base[found.score], explanation.output[row, found.score]
    is_amount = isinstance(found.output, Amount)
    what = found.output.name if is_amount else f"the chance of {cast.action(found.score)}"

    def text(value: float, signed: bool = False) -> str:
        return significant(value if is_amount else round(value, 2), signed=signed)

    added = ", ".join(f"{name} adds {text(value, signed=True)}" for name, value in shares)
    said = f"On average {what} is {text(base)}. In the ringed state {added}, "
    return said + f"which makes it {text(total)}."


def clusters(cast: Cast) -> Scene:
    found, (classes, keys) = cast.found, cast.by_cluster(cast.order)
    naming = f"each cluster is named after the action that the {cast.subject} takes most in it"
    if isinstance(found.output, Amount):
        naming = (
            f"{found.output.name} is a number, so its range is cut into bands, and each cluster "
            "gets the mean of its commonest band"
        )
    turned = "The same vectors, seen from another angle"
    turned += ", with centroids {} and {} side by side." if found.border else "."
    turned = turned.format(*map(cast.letter, found.border.pair if found.border else ()))
    if found.extraction.settings.clusters:
        turned += " The number of clusters was set by hand."
    else:
        turned += " k-means is asked for as many clusters as there are common actions"
        turned += "." if cast.is_log else ", or fewer if that gives as good a rule."
    return Scene(
        "Group the vectors into clusters",
        "Eq. 5",
        (
            f"The k-means algorithm sorts the vectors into {counted(len(classes), 'cluster')}, "
            "so that each vector belongs to the nearest centroid (★), the mean of a cluster.",
            f"Colours now show clusters, and {naming}.",
        ),
        (cast.states(classes, _make_up(cast)), None),
        (replace(cast.vectors(classes, turned), centroids=cast.centroids(cast.order)), None),
        [*keys, _key("★", "centroid")],
    )


def _make_up(cast: Cast) -> str:
    """How well the clusters stand for actions, and which actions have none."""
    found, usual = cast.found, cast.found.clustering.cluster_actions
    said = "The same states, in their vectors' colours."
    if isinstance(found.output, Amount):
        return said
    share = np.mean(usual[cast.clusters] == found.actions)
    said += f" In {share:.0%} of them the {cast.subject} takes its cluster's action."
    if left_out := [cast.action(action) for action in np.setdiff1d(found.actions, usual)]:
        more = ", …" * (len(left_out) > _MOST_LISTED)
        said += f" No cluster stands for {', '.join(left_out[:_MOST_LISTED])}{more}, so the"
        said += " paper's rule will do without."
    return said


def boundary_points(cast: Cast) -> Scene:
    title, source = "Find the vectors between two clusters", "Eq. 6"
    if not (border := cast.found.border):
        return _without_boundary(cast, title, source)
    (classes, keys), (first, second) = cast.by_cluster(border.pair), border.pair
    counts = (
        f"{np.sum(cast.clusters[border.nearest] == c)} from {cast.letter(c)}" for c in border.pair
    )
    caption = f"{' and '.join(counts)}. Left to right is the true distance from the bisector."
    pairs = len(cast.found.pairs)
    repeated = f"This is one of {pairs} pairs of clusters. Steps 4 to 6 are done for each."
    return Scene(
        title,
        source,
        (
            f"The dashed line is the bisector: every place on it is equally far from centroids "
            f"{cast.letter(first)} and {cast.letter(second)}.",
            f"The vectors nearest to it on each side (ringed) are the boundary points, where the "
            f"{cast.subject} should be closest to switching between {cast.action_of(first)} and "
            f"{cast.action_of(second)}.",
        ),
        (cast.states(classes, repeated * (pairs > 1)), None),
        (_bisected(cast, border, caption), None),
        [*keys, *_others(cast), _key("★", "centroid"), _key("╍", "bisector"), _boundary_key()],
    )


def boundary_states(cast: Cast) -> Scene:
    title, source = "Take the boundary points back to their states", "Algorithm 1, line 10"
    if not (border := cast.found.border):
        return _without_boundary(cast, title, source)
    classes, keys = cast.by_cluster(border.pair)
    caption = f"The {len(border.nearest)} boundary states are ringed."
    if len(cast.found.task.features) > 2:
        caption += " They can look scattered, since only two features are in sight."
    return Scene(
        title,
        f"{source}, which undoes Eq. 4",
        (
            "A rule has to read features, not Shapley values, so each boundary point is traced "
            "back to the state that it was computed from in step 2.",
            "That is a simple look-up, and the states that it finds mark where one action gives "
            "way to the other.",
        ),
        (replace(cast.states(classes, caption), ringed=border.nearest), None),
        (_bisected(cast, border, "Arrows follow a few of the boundary points."), None),
        [*keys, *_others(cast), _boundary_key(), ("←", theme().colours.accent, "to its own state")],
        flying=border.nearest.tolist(),
        back=True,
    )


def fitted_line(cast: Cast) -> Scene:
    found, border = cast.found, cast.found.border
    title, source = "Fit a line, and write it as the rule", "Algorithm 1, line 14"
    if not (border and border.plane):
        scene = _without_boundary(cast, title, source)
        return replace(scene, right=(None, Text(_RULE, found.paper)))
    classes, keys = cast.by_cluster(border.pair)
    picture = _with_plane(cast, border, border.plane, cast.states(classes))
    shape = "straight line" if len(found.task.features) <= 2 else "plane (a line, in more features)"
    becomes = "Its equation, rounded, is the highlighted test in the rule on the right"
    if not border.lines:
        becomes = "The rule on the right is put together from such equations"
    sides = [
        ("█", _pale(cast.marks[c].colour), f"side of {cast.action_of(c)}") for c in border.pair
    ]
    return Scene(
        title,
        f"{source}, through the points of Eq. 6",
        (
            f"A {shape} is fitted through the ringed states, and each side of it takes the action "
            "of the cluster that lies mostly there.",
            f"{becomes}, which runs with no {cast.subject} and no Shapley values.",
        ),
        (picture, None),
        (None, Text(_RULE, found.paper, _about_rule(cast, border), border.lines)),
        [*keys, *_others(cast), _key("◯", "boundary state"), _key("━", "fitted line"), *sides],
    )


def _with_plane(cast: Cast, border: Border, plane: Sum, picture: Picture) -> Picture:
    """On the two features if it reads no other, and otherwise edge-on: either way, exactly."""
    found, weights = cast.found, dict(plane.parts)
    below = next(c for c in border.pair if c != border.above)
    sides = cast.marks[below].colour, cast.marks[border.above].colour
    level, terms = significant(-plane.constant), found.written(plane)
    if set(weights) <= set(found.axes):
        across, up = found.axes
        line = Line(
            weights.get(across, 0), weights.get(up, 0) * (up != across), plane.constant, sides
        )
        caption = f"The line is {terms} = {level}."
    else:
        sums = plane.over(found.states) - plane.constant
        points = np.column_stack([sums, picture.points[:, 1]])
        features = Feature("the weighted sum of features that the test reads"), picture.features[1]
        picture = replace(
            picture, title="States, with the plane edge-on", features=features, points=points
        )
        line = Line(1, 0, plane.constant, sides)
        terms = (
            terms if len(weights) <= _MOST_LISTED else f"a weighted sum of {len(weights)} inputs"
        )
        caption = f"The dots have moved: left to right is now {terms}. The plane is where that "
        caption += f"equals {level}, so it shows as a line."
    if len(border.fitted) > len(border.nearest):
        caption += " Other clusters with these two actions add their boundary states."
    return replace(picture, caption=caption, ringed=border.fitted, line=line)


def _about_rule(cast: Cast, border: Border) -> str:
    found, said = cast.found, []
    if len(np.unique(found.clustering.cluster_actions)) > 2:
        said.append("Each pair of actions has its own boundary, and the action that wins is taken.")
    if not border.lines:
        said.append("This one has no line of its own there.")
    if (mistakes := found.mistakes(found.paper)) is not None:
        said.append(f"The rule {acts_alike(cast, mistakes)}.")
    said += [earned] if (earned := paper_return(cast)) else []
    if not found.tried:
        said.append("It is worked out afresh here: the run did not try this very rule.")
    return " ".join(said)


def paper_return(cast: Cast) -> str:
    """A rule can act alike in most states and still fail. Empty if it was not played."""
    tried, agent = cast.found.tried, cast.found.extraction.trade_off.agent
    if cast.is_log or not tried:
        return ""
    episodes = counted(tried.validation.episodes, "trial episode")
    earned = f"Its return (total reward) is {number(tried.validation.mean)} over {episodes}"
    return f"{earned}, and the agent's is {number(agent.mean)}."


def acts_alike(cast: Cast, mistakes: Array) -> str:
    """Such as "acts as the agent does in 91% of these states"."""
    share = min(1 - mistakes.mean(), 0.99 if mistakes.any() else 1)
    name = cast.found.output.name
    if isinstance(cast.found.output, Amount):
        how = f"sets {name} within a tenth of its range of the {cast.subject}'s"
    else:
        verb = f"sets {name}" if len(cast.found.task.outputs) > 1 else "acts"
        how = f"{verb} as the {cast.subject} does"
    return f"{how} in {share:.0%} of these states"


def _bisected(cast: Cast, border: Border, caption: str) -> Picture:
    picture = cast.vectors(cast.by_cluster(border.pair)[0], caption)
    centroids = cast.centroids(border.pair)
    return replace(picture, ringed=border.nearest, centroids=centroids, line=Line(1, 0, 0))


def _without_boundary(cast: Cast, title: str, source: str) -> Scene:
    classes, keys = cast.by_cluster(cast.order)
    sentences = (
        "This step needs two clusters with different actions, and here all have the same one.",
        f"So there is no boundary, and the paper's rule is always {cast.action_of(0)}.",
    )
    if cast.found.border:
        sentences = (
            "A line would now be fitted through the boundary states, but they do not differ in "
            "any feature that the rule may read.",
            "So the paper's rule has no test between these two actions.",
        )
    vectors = replace(cast.vectors(classes), centroids=cast.centroids(cast.order))
    return Scene(title, source, sentences, (cast.states(classes), None), (vectors, None), keys)


def _others(cast: Cast) -> list[Key]:
    return [("•", AGREES.colour, "other clusters")] * (len(cast.order) > 2)


def _boundary_key() -> Key:
    return _key("◯", "boundary point")


def _key(glyph: str, meaning: str) -> Key:
    return glyph, theme().colours.text, meaning


def _pale(colour: str) -> str:
    return f"#40{colour[1:]}"
