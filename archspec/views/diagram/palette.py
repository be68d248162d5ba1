"""How each kind of box looks. Any two differ in lightness or in outline, not only in hue."""

from typing import NamedTuple

INK, FAINT_INK, RULE, REGION = "#1d2430", "#4a5462", "#b4bbc5", "#f5f6f8"


class Look(NamedTuple):
    fill: str
    outline: str = "solid"  # or bold, rounded, dashed
    ink: str = INK


LOOKS = {
    "block": Look("#d6e5f5", "bold"),
    "weights": Look("#8db6e2"),
    "normalisation": Look("#cfeadf"),
    "activation": Look("#fdf3c4", "rounded"),
    "pooling": Look("#f5c288"),
    "regularisation": Look("#ececec", "dashed"),
    "shape": Look("#ffffff"),
    "merge": Look("#414b59", "rounded", "#ffffff"),
}
