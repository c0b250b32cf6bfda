"""Checks on parameters, with messages that give the range."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

MAX_LAG = 1000  # in frames
_MAX_VALUES = 1 << 28  # in one table: 2 GiB of doubles


class TooLargeError(ValueError):
    """A model or a result that would exhaust memory."""


def check_size(n_values: float, what: str, advice: str) -> None:
    """Refuse, before allocating it, a table that would exhaust memory."""
    if n_values > _MAX_VALUES:
        raise TooLargeError(
            f"{what} would take {n_values:.3g} numbers, and the limit on memory is "
            f"{_MAX_VALUES:.3g}. {advice}"
        )


def is_option(value: Any, *options: Any) -> bool:
    """Tell whether `value` is one of these strings, booleans or None."""
    simple = value is None or isinstance(value, str | bool | np.bool_)
    return simple and value in options


def check_option(name: str, value: Any, *options: Any) -> None:
    """Refuse a value that is not among `options`."""
    if not is_option(value, *options):
        raise ValueError(f"{name} must be one of {list(options)}, got {value!r}.")


def check_number(
    name: str,
    value: Any,
    minimum: float,
    maximum: float = math.inf,
    *,
    integer: bool = False,
    exclusive: bool = False,
    finite: bool = True,
    also: Sequence[Any] = (),
) -> None:
    """Refuse a value that is neither a number in range nor one of `also`.

    `exclusive` leaves `minimum` itself out, and ``finite=False`` lets infinity in.
    """
    if is_option(value, *also):
        return
    if isinstance(value, Integral if integer else Real) and not isinstance(value, bool):
        number = cast(float, value)
        above = number > minimum if exclusive else number >= minimum
        if above and number <= maximum and (number < math.inf or not finite):
            return
    wanted = "an integer" if integer else "a number"
    wanted += f" {'>' if exclusive else '>='} {minimum}"
    if maximum < math.inf:
        wanted += f" and <= {maximum}"
    wanted += "".join(f" or {option!r}" for option in also)
    raise ValueError(f"{name} must be {wanted}, got {value!r}.")


def check_n_jobs(n_jobs: Any) -> None:
    """Refuse what joblib cannot take as a number of workers."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer, got {n_jobs!r}.")


def is_per_key(value: Any) -> bool:
    """Tell a dict or list of values from a single value."""
    return isinstance(value, Mapping | list | tuple) or np.ndim(value) > 0


def by_key(value: Any) -> Any:
    """Return a pandas Series as a dict, so that its labels count and not its order."""
    return dict(value.items()) if hasattr(value, "items") else value


def per_key(name: str, value: Any, keys: list[Any], kind: str = "class") -> list[Any]:
    """Return a value for each key, from a dict or a list in the keys' order."""
    value = by_key(value)
    if isinstance(value, Mapping):
        missing = [key for key in keys if key not in value]
        if missing:
            raise ValueError(f"{name} has no entry for {kind} {missing[0]!r}.")
        return [value[key] for key in keys]
    if len(value) != len(keys):
        raise ValueError(
            f"{name} needs one entry per {kind}, in sorted order: expected "
            f"{len(keys)}, got {len(value)}."
        )
    return list(value)


def same_value(a: Any, b: Any) -> bool:
    """Compare parameters, which may be arrays, or lists or dicts of them."""
    a, b = by_key(a), by_key(b)
    if isinstance(a, Mapping) or isinstance(b, Mapping):
        both = isinstance(a, Mapping) and isinstance(b, Mapping)
        return both and set(a) == set(b) and all(same_value(a[k], b[k]) for k in a)
    if is_per_key(a) or is_per_key(b):
        both = is_per_key(a) and is_per_key(b)
        return both and len(a) == len(b) and all(map(same_value, a, b))
    return bool(a == b)
