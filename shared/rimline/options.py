"""What a user can choose. Equal options and an equal model give equal contours."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, Self, TypedDict, Unpack, get_args

from rimline.errors import OptionError

Method = Literal["ms", "ss", "rc", "ej"]
Cues = Literal["learned", "pb", "completion"]
Ranking = Literal["learned", "geometric-mean"]
Preset = Literal["default", "paper"]

CHOICES = {"method": get_args(Method), "cues": get_args(Cues), "ranking": get_args(Ranking)}
RANGES = {
    "size": (32, 2048),
    "hypotheses": (1, 2000),
    "continuations": (1, 16),
    "priors": (1, 100),
    "coefficients": (3, 255),
    "contours": (1, 100),
}


class Choices(TypedDict, total=False):
    """The fields of `Options` as keywords. None keeps the preset's value."""

    method: Method | None
    cues: Cues | None
    ranking: Ranking | None
    size: int | None
    hypotheses: int | None
    continuations: int | None
    priors: int | None
    coefficients: int | None
    contours: int | None
    frame: bool | None


@dataclass(frozen=True)
class Options:
    """A complete set of options. `Options(**dataclasses.asdict(options))` restores one."""

    method: Method = "ms"
    cues: Cues = "learned"
    ranking: Ranking = "learned"
    size: int = 256
    """The long side of the finest scale in pixels. Each doubling adds a scale."""
    hypotheses: int = 200
    """The paper's K: how many open paths a grouping run keeps."""
    continuations: int = 4
    """The paper's M: how many tangents may extend each path."""
    priors: int = 20
    """The paper's P: how many contours guide the next scale."""
    coefficients: int = 101
    """Fourier coefficients in a spatial prior."""
    contours: int = 20
    """The most contours returned for an image."""
    frame: bool = True
    """Whether a contour may run along the photo's frame."""

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            if (value := getattr(self, name)) not in allowed:
                raise OptionError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
        for name, (low, high) in RANGES.items():
            whole = isinstance(value := getattr(self, name), Integral)
            if not whole or value is True or not low <= value <= high:
                raise OptionError(f"{name} must be a whole number from {low} to {high}: {value!r}")
            object.__setattr__(self, name, int(value))  # NumPy's numbers are not JSON.
        if self.frame not in (True, False):
            raise OptionError(f"frame must be True or False, not {self.frame!r}")
        object.__setattr__(self, "frame", bool(self.frame))

    @property
    def follows_edges(self) -> bool:
        """Whether tangents follow the image's edges, as in the paper, or the ridges of the cues."""
        return self.cues != "learned" and self.ranking != "learned"

    @property
    def deciding(self) -> Self:
        """The options under which the contours are chosen and scored.

        The network shows nothing new past the default size, where a fresh ranking would only let
        near ties fall the other way. So the default method's finer scales just refine the choice.
        """
        if (self.method, self.cues, self.ranking) != ("ms", "learned", "learned"):
            return self
        return replace(self, size=min(self.size, Options.size))

    @classmethod
    def of(cls, preset: Preset | None = None, **choices: Unpack[Choices]) -> Self:
        """A preset's options with the user's choices laid over them."""
        if (base := PRESETS.get(preset or "default")) is None:
            raise OptionError(f"preset must be one of {', '.join(PRESETS)}, not {preset!r}")
        if unknown := set(choices) - set(Choices.__annotations__):
            raise OptionError(f"{min(unknown)} is not an option: see `rimline.Options`")
        chosen: dict[str, Any] = {k: v for k, v in choices.items() if v is not None}
        options = replace(cls(**base), **chosen)
        if "priors" not in chosen and options.contours > options.priors:
            return replace(options, priors=options.contours)  # A prior yields about one contour.
        return options


PRESETS: dict[Preset, dict[str, Any]] = {
    "default": {},
    "paper": {
        "cues": "pb",
        "ranking": "geometric-mean",
        "size": 241,
        "hypotheses": 100,
        "continuations": 8,
        "priors": 20,
        "coefficients": 25,
        "frame": False,
    },
}
