"""Marks for chains of equalities, whatever they were read from."""

from derive.marking.chain import Chain, Mark
from derive.marking.marker import Marker

__all__ = ["Chain", "Mark", "Marker"]
