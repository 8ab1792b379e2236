"""Keeps our own faults away from the host. It guards our bookkeeping, never the user's call."""

import logging
import os
from types import TracebackType

logger = logging.getLogger("agenttrace")


class _Guard:
    """Logs a fault once for each place that it comes from. AGENTTRACE_DEBUG=1 raises it instead."""

    def __init__(self) -> None:
        self._reported: set[tuple[str, int]] = set()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if traceback is None or not isinstance(error, Exception) or os.environ.get("AGENTTRACE_DEBUG"):
            return False
        place = (traceback.tb_frame.f_code.co_filename, traceback.tb_lineno)
        if place not in self._reported:
            self._reported.add(place)
            logger.warning("agenttrace could not record something, and carries on: %r", error)
        return True


guarded = _Guard()
