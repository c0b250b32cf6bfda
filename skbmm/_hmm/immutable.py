"""The base of the engine's frozen dataclasses."""

from dataclasses import fields
from typing import Any


class Immutable:
    """A base for dataclasses that pickles their fields, and not what they cache."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
