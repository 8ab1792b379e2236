"""`agenttrace run` puts this folder on PYTHONPATH, so that every Python it starts begins to record.

That Python may be an old one, or one without agenttrace, so this file assumes neither.
"""

import os
import sys
from importlib import import_module


def _start_recording() -> None:
    try:
        from agenttrace.instrumentation.child import attach
    except Exception as error:
        message = (
            "agenttrace: {} cannot import agenttrace ({}), so only spans that it exports itself are "
            "recorded. Install agenttrace in its environment, from a checkout.\n"
        )
        try:
            # One note for all the processes of a run.
            os.mkdir(os.path.join(os.environ["AGENTTRACE_RUN_NOTES"], "not-installed"))  # noqa: PTH102, PTH118
        except (KeyError, OSError):
            return
        sys.stderr.write(message.format(sys.executable, error))
    else:
        attach()


def _run_the_hidden_sitecustomize() -> None:
    ours = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]  # noqa: PTH120
try:
    # First, since it may be what makes agenttrace importable, or set a provider for us to join.
    _run_the_hidden_sitecustomize()
finally:
    _start_recording()
