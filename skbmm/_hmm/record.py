"""The base of the engine's immutable dataclasses."""

from dataclasses import fields
from typing import Any


class Record:
    """Pickles its fields, and not the compiled forms that it caches."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
