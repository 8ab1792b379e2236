"""`agenttrace serve`"""

import signal
import threading
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agenttrace.cli.options import settings_option, store_option
from agenttrace.cli.outputs import is_read_only
from agenttrace.model.errors import AgentTraceError

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from agenttrace.settings import Settings

_PORT = click.IntRange(0, 65535)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@store_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a token.")
@click.option(
    "--port", type=_PORT, default=4318, show_default=True, metavar="PORT", help="For OTLP/HTTP and pages."
)
@click.option(
    "--grpc-port", type=_PORT, default=4317, show_default=True, metavar="PORT", help="For OTLP/gRPC."
)
@click.option("--no-grpc", is_flag=True, help="Listen for HTTP only.")
@click.option("--no-pages", is_flag=True, help="Only collect, so that the token cannot read anything.")
@click.option("--token", envvar="AGENTTRACE_TOKEN", show_envvar=True, help="Require this bearer token.")
@click.option("--tls-cert", type=_FILE, help="A PEM certificate chain, for both ports.")
@click.option("--tls-key", type=_FILE, help="The certificate's PEM key.")
@click.option("--redact", metavar="KINDS", help="Besides secrets, any of email,phone,card.")
@click.option("--no-content", is_flag=True, help="Keep only structure, usage and budgets.")
@click.option(
    "--max-request-mib",
    type=click.IntRange(1, 256),
    default=64,
    show_default=True,
    help="The largest request, after decompression.",
)
@settings_option
def serve(
    store: str,
    host: str,
    port: int,
    grpc_port: int,
    no_grpc: bool,
    no_pages: bool,
    token: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    redact: str | None,
    no_content: bool,
    max_request_mib: int,
    settings_path: Path | None,
) -> None:
    """Collect OTLP into the store, and serve its pages.

    A request succeeds only once its spans are durable. A port of 0 takes any free one.
    """
    import logging

    from agenttrace.collector import Collector, Listen
    from agenttrace.collector.memory import reuse_freed_memory
    from agenttrace.collector.pages import PagesProcess
    from agenttrace.redaction import Redactor
    from agenttrace.settings import load_settings
    from agenttrace.store import open_store

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    reuse_freed_memory()
    listen = Listen(
        host, port, None if no_grpc else grpc_port, token, tls_cert, tls_key, max_request_mib * 2**20
    )
    redactor = Redactor.from_env(redact, content=False if no_content else None)
    pages = PagesProcess(partial(_pages_app, store, load_settings(settings_path)))
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    collector = Collector(open_store(store, create=True), listen, redactor, None if no_pages else pages)
    with closing(pages), collector:
        lines = {
            "Store": f"{store} (read-only, so spans will be refused)" if is_read_only(store) else store,
            "Redacting": ", ".join(["secrets", *sorted(redactor.kinds)])
            if redactor.content
            else "all content",
            "OTLP/HTTP": collector.endpoint,
            "OTLP/gRPC": collector.grpc_endpoint,
            "Pages": None if no_pages else f"{collector.endpoint}/",
        }
        click.echo("\n".join(f"{name:<10} {value}" for name, value in lines.items() if value), err=True)
        click.echo("Ready. Ctrl+C stops it.", err=True)
        while not stop.wait(1):
            if not collector.running:
                raise AgentTraceError("the collector stopped unexpectedly")


def _pages_app(store: str, settings: "Settings") -> "ASGIApp":
    """Runs in the process that draws the pages, so the collector never loads the analysis side."""
    from agenttrace.reports.live import pages_app

    return pages_app(store, settings)
