"""The one definition of every setting: default, range, unit and help."""

import numbers
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class Description:
    """What the command line, the ROS parameters and the docs say about a setting."""

    help: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = True  # whether a running tracker can take a new value


def described(default: Any, text: str, **details: Any) -> Any:
    """A dataclass field that carries its Description."""
    return field(default=default, metadata={"description": Description(text, **details)})


@dataclass(frozen=True)
class Settings:
    """Checked on construction: a bad value raises ValueError with its name and the reason."""

    automatic_births: bool = described(
        True, "Start tracks on whatever moves on its own. If false, only seeds and prompts do."
    )
    sensitivity: float = described(
        0.5,
        "Higher values find fainter movers, publish them sooner, and start more false tracks.",
        limits=(0, 1),
    )
    max_tracks: int = described(
        10,
        "The most objects followed at once; chosen and near moving ones come first.",
        limits=(1, 100),
    )
    occlusion_timeout: float = described(
        2.0, "How long a wholly hidden track coasts before it ends.", unit="s", limits=(0, 60)
    )
    return_timeout: float = described(
        30.0,
        "How long after its track ended an object can get its id back.",
        unit="s",
        limits=(0, 3600),
    )
    memory_capacity: int = described(
        20,
        "Shapes that each track remembers; 0 turns the memory off.",
        limits=(0, 1000),
        live=False,
    )
    colour_model: str = described(
        "kernel",
        "Colour by Epanechnikov kernel density, or by Gaussian mixtures.",
        choices=("kernel", "mixture"),
        live=False,
    )
    shape_extraction: str = described(
        "sb_fb",
        "Cut shapes from moving regions with one colour model, or with many local ones.",
        choices=("sb_fb", "mb_fb"),
    )
    ground_edge: str = described(
        "auto",
        "The image's edge that faces the ground; `auto` asks the poses, or takes the bottom.",
        choices=("auto", "bottom", "left", "top", "right"),
    )
    simulated: bool = described(
        False, "The camera may have no noise, so a standing robot's still picture is not `frozen`."
    )
    ignore_mask: str = described(
        "",
        "An image file whose non-black pixels are never tracked, such as the robot's own body.",
        live=False,
    )

    def __post_init__(self) -> None:
        check_fields(self)


DESCRIPTIONS: dict[str, Description] = {
    each.name: each.metadata["description"] for each in fields(Settings)
}

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def check_fields(values: Any) -> None:
    """Checks a frozen dataclass of described fields, and gives each value its default's type."""
    for each in fields(values):
        value, description = getattr(values, each.name), each.metadata["description"]
        value = _checked(each.name, value, type(each.default), description)
        object.__setattr__(values, each.name, value)


def _checked(name: str, value: Any, kind: Any, description: Description) -> Any:
    """The value as its setting's type. People write 10 for 10.0, and the other way round."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and (kind is float or (kind is int and float(value).is_integer())):
        value = kind(value)
    if type(value) is not kind:
        raise ValueError(f"{name} must be {_KINDS[kind]}, not {value!r}")
    limits, choices = description.limits, description.choices
    if limits and not limits[0] <= value <= limits[1]:
        raise ValueError(f"{name} must be from {limits[0]} to {limits[1]}, not {value!r}")
    if choices and value not in choices:
        raise ValueError(f"{name} must be {' or '.join(choices)}, not {value!r}")
    return value
