"""An action keeps one colour in the window and in reports, and no two of a task share one."""

from colorsys import hls_to_rgb

# Okabe and Ito's, with brown for their yellow, which is lost on white. Vermilion and grey come
# late, since they are near the colours of boundary points and of disagreement.
_FIRST = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#96603f", "#d55e00", "#999999")
_GOLDEN_TURN = 0.381966


def action_colour(score: int) -> str:
    """``score`` is the action's column among all of the task's scores."""
    if score < len(_FIRST):
        return _FIRST[score]
    later = score - len(_FIRST)
    shades = hls_to_rgb((0.78 + later * _GOLDEN_TURN) % 1, (0.55, 0.36, 0.68)[later % 3], 0.62)
    return "#" + bytes(round(255 * shade) for shade in shades).hex()
