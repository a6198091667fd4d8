"""The arguments of `analyze`, checked against each other."""

from dataclasses import dataclass, fields, replace
from os import PathLike
from typing import Any

from anodiff.io.cleaning.clean import cleaning_steps
from anodiff.models.motions import NAMES
from anodiff.utils.validation import check_choice, check_count, check_exposure, check_positive

ROOM_TEMPERATURE = 293.0  # kelvin; the default of `moduli`
# A lower temperature was almost certainly given in degrees Celsius or Fahrenheit.
MIN_TEMPERATURE = 200.0

_POSITIVE = ("dt", "pixel_size", "z_size", "focal_depth", "lag", "bead_radius", "temperature")

# For each of these analyses, the options that would make no difference to what it compares.
_INCOMPATIBLE = {
    "residence": ("lag", "pairs", "bead_radius", "motion", "n_states", "focal_depth"),
    "bead_radius": ("motion", "n_states", "focal_depth"),
}
# Options that have an effect only together with another.
_REQUIRES = {"bleaching_control": "residence", "temperature": "bead_radius"}


@dataclass(frozen=True)
class Options:
    """Every argument of `analyze` but the first. Its docstring says what they mean."""

    samples: Any = None
    condition: str | None = None
    replicates: Any = None
    dt: float | None = None
    pixel_size: float | None = None
    z_size: float | None = None
    length_unit: str | None = None
    noise: float | None = None
    exposure: float | None = None
    focal_depth: float | None = None
    motion: str | None = None
    n_states: int | None = None
    lag: float | None = None
    pairs: bool = False
    residence: bool = False
    bleaching_control: Any = None
    bead_radius: float | None = None
    temperature: float | None = None
    frames: tuple[int | None, int | None] | None = None
    min_length: int | None = None
    clean: Any = True
    columns: Any = None
    decimal: str | None = None
    sheet: str | None = None

    def checked(self) -> "Options":
        """Refuse bad values and combinations, and return the options in their standard form.

        In that form `replicates` and `clean` are lists, and any value that another option implies
        is filled in.
        """
        self._check_values()
        self._check_combinations()

        replicates = [self.replicates] if isinstance(self.replicates, str) else self.replicates
        temperature = self.temperature
        if self.bead_radius is not None and temperature is None:
            temperature = ROOM_TEMPERATURE
        return replace(
            self,
            replicates=list(replicates or []),
            clean=sorted(cleaning_steps(self.clean)),
            motion="states" if self.n_states else self.motion,
            temperature=temperature,
        )

    def as_dict(self) -> dict[str, Any]:
        """Return the options as ``results.json`` records them."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        control = self.bleaching_control
        if isinstance(control, str | PathLike):
            values["bleaching_control"] = str(control)
        elif control is not None:
            values["bleaching_control"] = "given from Python"
        return values

    def _is_given(self, name: str) -> bool:
        value = getattr(self, name)
        return value is not None and value is not False

    def _check_values(self) -> None:
        for name in _POSITIVE:
            check_positive(name, getattr(self, name))
        check_positive("noise", self.noise, or_zero=True)
        check_exposure(self.exposure)
        for name in ("min_length", "n_states"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for name in ("pairs", "residence"):
            check_choice(name, getattr(self, name), (True, False))
        check_choice("motion", self.motion, (None, *NAMES))

        is_range = isinstance(self.frames, tuple | list) and len(self.frames) == 2
        if self.frames is not None and not is_range:
            raise ValueError(
                f"frames must be (start, stop), with None for an open end, but is {self.frames!r}."
            )
        if self.temperature is not None and self.temperature < MIN_TEMPERATURE:
            raise ValueError(
                f"The temperature must be in kelvin, but it is {self.temperature:g}. "
                "Add 273.15 to a temperature in degrees Celsius."
            )

    def _check_combinations(self) -> None:
        for name, required in _REQUIRES.items():
            if self._is_given(name) and not self._is_given(required):
                raise ValueError(
                    f"{option_name(name)} has no effect without {option_name(required)}. "
                    "Give both, or neither."
                )
        for name, others in _INCOMPATIBLE.items():
            for other in others:
                if self._is_given(name) and self._is_given(other):
                    raise ValueError(
                        f"{option_name(other)} does not go with {option_name(name)}. "
                        "Leave one of them out."
                    )
        for name in ("n_states", "focal_depth"):
            if self._is_given(name) and self.motion not in (None, "states"):
                raise ValueError(
                    f"{option_name(name)} does not go with the motion {self.motion!r}. "
                    "It applies only to a mixture of states."
                )


def option_name(keyword: str) -> str:
    """Name an argument for users of Python and of the command alike, as in "lag (--lag)"."""
    flag = "states" if keyword == "n_states" else keyword.replace("_", "-")
    return f"{keyword} (--{flag})"
