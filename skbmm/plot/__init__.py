"""Pictures of fitted models. They need Matplotlib, from the ``plot`` extra."""

from ._alignment import AlignmentDisplay
from ._links import LinkDisplay
from ._tree import TyingTreeDisplay

__all__ = ["AlignmentDisplay", "LinkDisplay", "TyingTreeDisplay"]
