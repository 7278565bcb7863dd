"""An action keeps one colour in the window and in reports, and no two of a task share one."""

from colorsys import hls_to_rgb

# Five of Okabe and Ito's, and three more. Their yellow is lost on white, and their vermilion and
# grey stand for disagreement and agreement.
_FIRST = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#94ab1c", "#a64fd0", "#ad7f58")
_GOLDEN_TURN = 0.381966


def action_colour(score: int) -> str:
    """``score`` is the action's column among all of the task's scores."""
    if score < len(_FIRST):
        return _FIRST[score]
    later = score - len(_FIRST)
    shades = hls_to_rgb((0.48 + later * _GOLDEN_TURN) % 1, (0.55, 0.36, 0.68)[later % 3], 0.62)
    return "#" + bytes(round(255 * shade) for shade in shades).hex()
