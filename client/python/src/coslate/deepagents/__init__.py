"""A deepagents backend on documents, so that parallel subagents and people share its files."""

from . import _release as _release
from ._backend import CoslateBackend

__all__ = ["CoslateBackend"]
