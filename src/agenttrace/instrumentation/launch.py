"""Starts a program so that it records itself, and stands in for it until it ends."""

import os
import secrets
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FrameType

from opentelemetry import trace

from agenttrace.instrumentation import frameworks, spans
from agenttrace.instrumentation.child import NOTES_VARIABLE, STARTUP_FOLDER
from agenttrace.instrumentation.propagation import context_variables
from agenttrace.instrumentation.scopes import run
from agenttrace.instrumentation.setup import init
from agenttrace.model.errors import AgentTraceError
from agenttrace.redaction import KEY_VARIABLE

_FORWARDED = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2")
_POLL_SECONDS = 0.05
_FROM_KEYBOARD = ("SIGINT", "SIGQUIT")


def share_one_key() -> None:
    """So that a value has one placeholder in all of this command's processes, and in its collector."""
    os.environ[KEY_VARIABLE] = os.environ.get(KEY_VARIABLE) or secrets.token_hex(32)


def export_to(endpoint: str) -> None:
    """Point every OpenTelemetry SDK, in any language, at a private collector."""
    for name in [name for name in os.environ if name.startswith("OTEL_EXPORTER_OTLP_TRACES_")]:
        del os.environ[name]
    os.environ.update(
        OTEL_EXPORTER_OTLP_ENDPOINT=endpoint,
        OTEL_EXPORTER_OTLP_PROTOCOL="http/protobuf",
        OTEL_TRACES_EXPORTER="otlp",
    )
    os.environ.setdefault("OTEL_METRICS_EXPORTER", "none")
    if any(name.lower() in ("http_proxy", "all_proxy") for name in os.environ):
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if direct != "*":
            os.environ["no_proxy"] = f"{direct},127.0.0.1" if direct else "127.0.0.1"


def launch(command: Sequence[str], root_span: bool) -> int:
    """Returns the exit status as a shell would give it."""
    with TemporaryDirectory(prefix="agenttrace-") as notes:
        path = os.pathsep.join(filter(None, (str(STARTUP_FOLDER), os.environ.get("PYTHONPATH"))))
        switches = frameworks.variables(spans.source.redactor.content)
        environment = {**os.environ, **switches, "PYTHONPATH": path, NOTES_VARIABLE: notes}
        if not root_span:
            return _wait_for(command, environment)
        # The span is ours, not the program's, so that it is there in any language and after a crash.
        with init(), run(" ".join(Path(word).name for word in command[:2])):
            status = _wait_for(command, environment | context_variables())
            if status:
                spans.mark_failed(trace.get_current_span(), "ExitStatus", str(status))
            return status


def _wait_for(command: Sequence[str], environment: dict[str, str]) -> int:
    with _forwarding() as relay:
        try:
            child = subprocess.Popen(command, env=environment, close_fds=False)
        except OSError as error:
            raise AgentTraceError(f"cannot run {command[0]}: {error.strerror}") from error
        relay.deliver_to(child)
        # Python runs handlers on this thread only, and a signal that lands on another would not end a wait.
        while (status := child.poll()) is None:
            time.sleep(_POLL_SECONDS)
    return status if status >= 0 else 128 - status


class _Relay:
    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []

    def deliver_to(self, child: "subprocess.Popen[bytes]") -> None:
        self._child = child
        for number in self._early:
            child.send_signal(number)

    def receive(self, number: int, frame: FrameType | None) -> None:
        if self._child is None:
            self._early.append(number)
        # The terminal has already sent these to the child, and a second Ctrl-C often means "stop now".
        elif not (signal.Signals(number).name in _FROM_KEYBOARD and _in_foreground()):
            self._child.send_signal(number)


@contextmanager
def _forwarding() -> Iterator[_Relay]:
    relay = _Relay()
    numbers = [number for number in signal.Signals if number.name in _FORWARDED]
    # A signal that is ignored, as under nohup, must stay ignored for the child.
    before = {
        n: signal.signal(n, relay.receive) for n in numbers if signal.getsignal(n) is not signal.SIG_IGN
    }
    try:
        yield relay
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _in_foreground() -> bool:
    if os.name == "nt":
        return True
    try:
        with Path(os.ctermid()).open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
