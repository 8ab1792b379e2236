"""What happens inside a Python process that `agenttrace run` started."""

import hashlib
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from types import FrameType

from agenttrace.instrumentation import frameworks
from agenttrace.instrumentation.guard import guarded
from agenttrace.instrumentation.patching import Patches
from agenttrace.instrumentation.setup import init

NOTES_VARIABLE = "AGENTTRACE_RUN_NOTES"
STARTUP_FOLDER = Path(__file__).with_name("startup")


def attach() -> None:
    with guarded:
        recording = init()
        frameworks.switch_on(Patches(), _note)

        def flush_and_die(number: int, frame: FrameType | None) -> None:
            signal.signal(number, signal.SIG_DFL)
            try:
                recording.flush()
            finally:
                os.kill(os.getpid(), number)

        # Python runs no exit handler when it is terminated, and the last second's spans would be lost.
        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            signal.signal(signal.SIGTERM, flush_and_die)


def _note(message: str) -> None:
    """Once for all the processes of a run."""
    with suppress(KeyError, OSError):
        Path(os.environ[NOTES_VARIABLE], hashlib.sha256(message.encode()).hexdigest()).mkdir()
        print(f"agenttrace: {message}", file=sys.stderr)
