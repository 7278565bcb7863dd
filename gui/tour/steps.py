"""The paper's six steps: what each says, and what it draws."""

from dataclasses import replace
from math import ceil, comb

import numpy as np

from ...engine.core.arrays import Array
from ...engine.insight.derivation import Border
from ...engine.methods.paper import MOST_ELIMINATED
from ...engine.rules.formulas import Sum, columns_in
from ...engine.tasks.features import Feature
from ...engine.tasks.outputs import Amount, Choice
from ..plots.categories import value_text
from ..plots.marks import AGREES
from ..theme import theme
from ..widgets.legend import Key
from ..wording import counted, significant
from .figures import acts_alike, trial_return
from .picture import Line, Picture
from .scene import Cast, Scene, Text

_MOST_LISTED = 4
_MOST_RINGS = 60  # More would bury the dots.
_RULE = "The paper's rule: what these steps give"


def visited_states(cast: Cast) -> Scene:
    found, row = cast.found, cast.example
    features, (classes, keys, scale) = found.task.features, cast.by_action()
    origin = "run, and each dot is one state that it visited"
    origin = "recorded, and each dot is one row of the log" if cast.is_log else origin
    caption = f"{len(found.states):,} states."
    if len(features) > 2:
        caption += f" A plot has room for two features, and the {cast.subject} also goes by the"
        caption += " others, so the colours may well overlap."
    if any(features[axis].is_category for axis in found.axes):
        caption += " A category's dots are spread over its band."
    state = zip(features, found.states[row], strict=True)
    lines = [f"{each.label}: {value_text(each, value)}" for each, value in state]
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
        replace(cast.states(classes, caption), example=row),
        Text("The ringed state", "\n".join(lines), others),
        [*keys, _key("◯", "one state, as an example")],
        scale,
    )


def shapley_vectors(cast: Cast) -> Scene:
    found, row, (classes, keys, scale) = cast.found, cast.example, cast.by_action()
    values, names = cast.explanation.values, found.task.feature_names
    n, k = values.shape[1:]
    points = values[:, list(found.axes), found.score].astype(float)
    across, up = (Feature(f"Shapley value of {names[axis]}") for axis in found.axes)
    if n == 1:
        across, points[:, 0] = found.task.features[0], found.states[:, 0]
    caption = "A vector has a number for each feature"
    caption += f" and action, {n * k} in all" if k > 1 else ""
    if n * k > 2:
        caption += f". These are {'two' if n > 1 else 'one'} of them"
        caption += f", for {cast.action(found.score)}" if k > 1 else ""
    caption += "." + " They explain a flexible model that was fitted to the log." * cast.is_log
    if n == 2 and k > 1 and _is_certain(cast):
        base = round(float(cast.explanation.base[found.score]), 2)
        caption += f" They add up to {significant(1 - base, signed=True)} wherever it is chosen and"
        caption += f" to {significant(-base)} wherever it is not, so the dots form two lines."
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
        replace(cast.states(classes, _worked_example(cast)), example=row),
        Picture("Shapley vectors", (across, up), points, classes, caption, example=row),
        [*keys, _key("◯", "one state, and its vector")],
        scale,
        [row],
    )


def _is_certain(cast: Cast) -> bool:
    """Whether the values explain choices, and not their probabilities."""
    return bool(np.isin(cast.explanation.output, (0, 1)).all())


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
    said += f"which makes it {text(total)}."
    if not (is_amount or cast.is_log or _is_certain(cast)):
        said += " This agent gives every action a chance, and takes the likeliest."
    return said


def clusters(cast: Cast) -> Scene:
    found, (classes, keys) = cast.found, cast.by_cluster(cast.order)
    naming = f"is named after the action that the {cast.subject} takes most in it"
    if isinstance(found.output, Amount):
        naming = f"stands for one typical value of {found.output.name}"
    size = cast.explanation.values[0].size
    caption = f"A flat projection of all {size} numbers of each vector" if size > 2 else "Turned"
    if found.border:
        first, second = map(cast.letter, found.border.pair)
        caption += f", with centroids {first} and {second} side by side"
    if found.extraction.settings.clusters:
        caption += ". The number of clusters was set by hand."
    else:
        caption += ". k-means is asked for as many clusters as there are common actions"
        caption += "." if cast.is_log else ", or fewer if that gives as good a rule."
    return Scene(
        "Group the vectors into clusters",
        "Eq. 5",
        (
            f"The k-means algorithm sorts the vectors into {counted(len(classes), 'cluster')}, "
            f"each around its mean, the centroid (☆), and each cluster {naming}.",
            "The actions were known already: the gain is the centroids, since a vector midway "
            "between two of them marks a state where the choice is about to change.",
        ),
        cast.states(classes, _make_up(cast)),
        replace(cast.vectors(classes, caption), centroids=cast.centroids(cast.order)),
        [*keys, _key("☆", "centroid")],
    )


def _make_up(cast: Cast) -> str:
    """How well the clusters stand for actions, and which actions have two or none."""
    found, usual = cast.found, cast.found.clustering.cluster_actions
    said = "Colours now show clusters."
    if isinstance(found.output, Choice):
        share = np.mean(usual[cast.clusters] == found.actions)
        said += f" In {share:.0%} of states the {cast.subject} takes its cluster's action."
    if len(set(usual)) < len(usual):
        said += " k-means does not see the actions, so two clusters can share one."
    left_out = np.setdiff1d(found.actions, usual) if isinstance(found.output, Choice) else ()
    if names := [cast.action(action) for action in left_out]:
        more = ", …" * (len(names) > _MOST_LISTED)
        said += f" No cluster stands for {', '.join(names[:_MOST_LISTED])}{more}, so the"
        said += " paper's rule will do without."
    return said


def boundary_points(cast: Cast) -> Scene:
    found, title, source = cast.found, "Find the vectors between two clusters", "Eq. 6"
    if not (border := found.border):
        return _without_boundary(cast, title, source)
    (classes, keys), (first, second) = cast.by_cluster(border.pair), border.pair
    share = len(border.nearest) / np.isin(cast.clusters, border.pair).sum()
    caption = "Left to right is the true distance from the bisector. The nearest "
    caption += f"{share:.0%} are taken, half from each cluster"
    caption += ": of several shares tried, that served best" * bool(found.tried and not cast.is_log)
    caption += f". That is {_some_ringed(border.nearest, 'point')}."
    repeated = ""
    if len(found.pairs) > 1:
        repeated = f"Steps 4 to 6 are done for each of the {len(found.pairs)} pairs of clusters"
        repeated += " whose actions differ. The box below chooses the pair to look at."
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
        cast.states(classes, repeated),
        _bisected(cast, border, caption),
        [*keys, *_others(cast), _key("☆", "centroid"), _key("╍", "bisector"), _boundary_key()],
    )


def boundary_states(cast: Cast) -> Scene:
    title, source = "Take the boundary points back to their states", "Algorithm 1, line 10"
    if not (border := cast.found.border):
        return _without_boundary(cast, title, source)
    (classes, keys), ringed = cast.by_cluster(border.pair), _ringed(border.nearest)
    caption = f"There are {_some_ringed(border.nearest, 'boundary state')}."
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
        replace(cast.states(classes, caption), ringed=ringed),
        _bisected(cast, border, "Arrows follow a few of the boundary points."),
        [*keys, *_others(cast), _boundary_key(), ("←", theme().colours.accent, "to its own state")],
        flying=ringed.tolist(),
        back=True,
    )


def fitted_line(cast: Cast) -> Scene:
    found, border = cast.found, cast.found.border
    title, source = "Fit a line, and write it as the rule", "Algorithm 1, line 14"
    rule = Text(_RULE, found.paper, _about_rule(cast), border.lines if border else ())
    if not (border and border.plane):
        return replace(_without_boundary(cast, title, source), right=rule)
    classes, keys = cast.by_cluster(border.pair)
    shape = "straight line" if len(found.task.features) <= 2 else "plane (a line, in more features)"
    becomes = "Its equation, rounded, is the highlighted test in the rule on the right"
    if not border.lines:
        becomes = "Such equations make up the rule on the right"
    sides = [
        ("█", _pale(cast.marks[c].colour), f"side of {cast.action_of(c)}") for c in border.pair
    ]
    return Scene(
        title,
        f"{source}, through the points of Eq. 6",
        (
            f"A {shape} is fitted through the boundary states, and each side of it takes the "
            "action of the cluster that lies mostly there.",
            f"{becomes}, which runs with no {cast.subject} and no Shapley values.",
        ),
        _with_plane(cast, border, border.plane, cast.states(classes)),
        rule,
        [*keys, *_others(cast), _key("◯", "boundary state"), _key("━", "fitted line"), *sides],
    )


def _with_plane(cast: Cast, border: Border, plane: Sum, picture: Picture) -> Picture:
    """On the two features if it reads no other, and otherwise edge-on: either way, exactly."""
    found, weights, (across, up) = cast.found, dict(plane.parts), cast.found.axes
    below = next(c for c in border.pair if c != border.above)
    sides = cast.marks[below].colour, cast.marks[border.above].colour
    level, terms = significant(-plane.constant), found.written(plane)
    if set(weights) <= {across, up}:
        slope = weights.get(up, 0) * (up != across)
        line = Line(weights.get(across, 0), slope, plane.constant, sides)
        caption = f"The line is {terms} = {level}."
    else:
        points = np.column_stack([plane.over(found.states) - plane.constant, picture.points[:, 1]])
        features = Feature("the weighted sum of features that the test reads"), picture.features[1]
        title, line = "States, with the plane edge-on", Line(1, 0, plane.constant, sides)
        picture = replace(picture, title=title, features=features, points=points)
        read = len(columns_in(plane))
        if len(weights) > _MOST_LISTED:
            terms = f"a weighted sum of {counted(read, 'feature')}"
        caption = f"The dots have moved: left to right is now {terms}. The plane is where that "
        caption += f"equals {level}, so it shows as a line."
        if read < len(found.task.features) and not (
            cast.is_log or found.extraction.settings.features
        ):
            caption += " A feature that adds nothing in the boundary states is left out."
    if len(border.fitted) > len(border.nearest):
        caption += " Other clusters with these two actions add their boundary states."
    return replace(picture, caption=caption, ringed=_ringed(border.fitted), line=line)


def _about_rule(cast: Cast) -> str:
    found, said = cast.found, []
    actions = len(set(found.clustering.cluster_actions))
    if actions > 2:
        said.append(
            f"The clusters stand for {actions} actions, which makes {comb(actions, 2)} pairs of "
            "actions, each with one boundary."
        )
        said.append(
            "Each action scores the mean of its boundaries, and the highest is taken."
            if actions > MOST_ELIMINATED
            else "Each test rules out one action of its pair, until one action is left."
        )
    if found.border and found.border.plane and not found.border.lines:
        said.append("The boundary on the left has no line of its own here.")
    said += [acts_alike(cast, found.paper), trial_return(cast, found.tried)]
    if not found.tried:
        said.append("It is worked out afresh here: the run did not try this very rule.")
    return " ".join(filter(None, said))


def _ringed(rows: Array) -> Array:
    return rows[:: ceil(len(rows) / _MOST_RINGS)]


def _some_ringed(rows: Array, noun: str) -> str:
    shown = len(_ringed(rows))
    return counted(len(rows), noun) + f", of which {shown} are ringed" * (shown < len(rows))


def _bisected(cast: Cast, border: Border, caption: str) -> Picture:
    picture = cast.vectors(cast.by_cluster(border.pair)[0], caption)
    centroids, ringed = cast.centroids(border.pair), _ringed(border.nearest)
    return replace(picture, ringed=ringed, centroids=centroids, line=Line(1, 0, 0))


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
    return Scene(title, source, sentences, cast.states(classes), vectors, keys)


def _others(cast: Cast) -> list[Key]:
    return [("•", AGREES.colour, "other clusters")] * (len(cast.order) > 2)


def _boundary_key() -> Key:
    return _key("◯", "boundary point")


def _key(glyph: str, meaning: str) -> Key:
    return glyph, theme().colours.text, meaning


def _pale(colour: str) -> str:
    return f"#40{colour[1:]}"
