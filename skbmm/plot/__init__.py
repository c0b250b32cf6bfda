"""Pictures of fitted models. They need Matplotlib, from the ``plot`` extra."""

from ._alignment import AlignmentDisplay
from ._evidence import EvidenceDisplay
from ._links import LinkDisplay
from ._segments import SegmentDisplay
from ._tree import TyingTreeDisplay

__all__ = [
    "AlignmentDisplay",
    "EvidenceDisplay",
    "LinkDisplay",
    "SegmentDisplay",
    "TyingTreeDisplay",
]
