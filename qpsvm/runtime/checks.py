"""Checks of settings, with errors that give the value, the rule and the way out."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


def check_number(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
    whole: bool = False,
    infinite: bool = False,
    hint: str = "",
) -> None:
    """Raise ValueError unless `value` is a number within the given limits."""
    if (
        isinstance(value, (int, Integral) if whole else (float, int, Real))
        and (math.isfinite(value) or (infinite and value == math.inf))
        and (above is None or float(value) > above)
        and (at_least is None or float(value) >= at_least)
        and (at_most is None or float(value) <= at_most)
    ):
        return
    limits = {"above": above, "at least": at_least, "at most": at_most}
    rule = " and ".join(f"{words} {limit:g}" for words, limit in limits.items() if limit is not None)
    kind = "a whole number" if whole else "a number" if infinite else "a finite number"
    raise ValueError(f"{name}={value!r} is not valid: use {kind}{', ' if rule else ''}{rule}. {hint}".strip())


def check_choice(name: str, value: Any, choices: Collection[Any], hint: str = "") -> None:
    """Raise ValueError unless `value` is one of `choices`."""
    if getattr(value, "ndim", 0) or value not in tuple(choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name}={value!r} is not valid: use one of {listed}. {hint}".strip())
