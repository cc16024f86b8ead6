"""Each row's colour. The row's number is shown beside it, so nothing rests on colour alone."""

import colorsys

Colour = tuple[float, float, float]

# Light enough for black numbers and the grey viewport. Neighbours differ in lightness as well as hue.
_PALETTE: tuple[Colour, ...] = (
    (1.00, 0.66, 0.10),
    (0.35, 0.72, 0.98),
    (0.15, 0.80, 0.56),
    (0.98, 0.92, 0.30),
    (0.93, 0.52, 0.76),
    (0.62, 0.95, 0.95),
    (0.98, 0.42, 0.28),
    (0.68, 0.60, 1.00),
    (0.68, 0.92, 0.40),
    (0.92, 0.76, 0.62),
)
_GOLDEN_TURN = 0.381966  # round the hues: no two rows land on the same one


def colour_of(row: int) -> Colour:
    if row < len(_PALETTE):
        return _PALETTE[row]
    return colorsys.hsv_to_rgb(row * _GOLDEN_TURN % 1, 0.3 + 0.15 * (row % 3), 0.95)
