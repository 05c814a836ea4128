"""The torch-free turn loop."""

from typing import TYPE_CHECKING

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.reply import Action, Reply, Source

if TYPE_CHECKING:
    from rowtalk.runtime.assistant import Assistant, Session

__all__ = ["Action", "Assistant", "Reply", "RowtalkError", "Session", "Source"]


def __getattr__(name: str) -> object:
    """Loads onnxruntime only for those who ask for the assistant, not for every reader of a dialog file."""
    if name in ("Assistant", "Session"):
        from rowtalk.runtime import assistant

        return getattr(assistant, name)
    raise AttributeError(name)
