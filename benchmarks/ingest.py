"""Durable ingest over OTLP/HTTP: agenttrace against MLflow, on the same spans, in one run.

    python benchmarks/ingest.py [--mlflow-env FOLDER] [--json FILE]

Speed is spans per CPU second of the server and its children, start-up left out. agenttrace has its default
redaction on, and its time includes compaction. Each server's spans are counted in its storage afterwards.
A request holds whole runs or, in the "mixed" rows, an eighth of each of eight times as many.
MLflow is installed into an environment of its own, unless one is given.
"""

import argparse
import http.client
import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

import psutil
import workload

from agenttrace.collector.server import COMPACT_SECONDS
from agenttrace.store import open_store
from agenttrace.store.compaction import FILLING_SECONDS

MLFLOW = "mlflow==3.18.*"
CLIENTS = 2
SPANS = {"2.3KB": (200_000, 10_000), "27KB": (20_000, 3_000)}
"""How many go to agenttrace and to MLflow, which gets fewer so that each takes a like time."""
_QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


@dataclass
class Server:
    command: Callable[[Path, int], list[str]]
    health_path: str
    count: Callable[[Path], int]
    settle_seconds: float
    """How long it may idle before it turns to deferred work."""


@dataclass
class Result:
    spans: int
    wire_bytes_per_span: float
    spans_per_cpu_second: float
    disk_bytes_per_span: float


def agenttrace_server() -> Server:
    def command(folder: Path, port: int) -> list[str]:
        options = ["--store", str(folder), "--port", str(port), "--grpc-port", "0"]
        return [sys.executable, "-m", "agenttrace", "serve", *options]

    def count(folder: Path) -> int:
        return sum(open_store(folder).index()["spans"].to_pylist())

    return Server(command, "/healthz", count, FILLING_SECONDS + COMPACT_SECONDS)


def mlflow_server(environment: Path) -> Server:
    def command(folder: Path, port: int) -> list[str]:
        options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
        database = f"sqlite:///{folder}/mlflow.db"
        return [str(environment / "bin" / "mlflow"), "server", *options, "--backend-store-uri", database]

    def count(folder: Path) -> int:
        with closing(sqlite3.connect(folder / "mlflow.db")) as database:
            return int(database.execute("select count(*) from spans").fetchone()[0])

    return Server(command, "/health", count, 1)


def install_mlflow(environment: Path) -> Path:
    print(f"Installing {MLFLOW} into {environment}", file=sys.stderr)
    venv.create(environment, with_pip=True)
    subprocess.run([environment / "bin" / "python", "-m", "pip", "install", "--quiet", MLFLOW], check=True)
    return environment


def call(port: int, path: str, body: bytes | None = None) -> None:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
        headers = {"content-type": "application/x-protobuf", "x-mlflow-experiment-id": "0"}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        if response.status != 200:
            raise ConnectionError(f"{path} answered {response.status}: {response.read(300)!r}")


@contextmanager
def running(server: Server, folder: Path) -> Iterator[tuple[psutil.Process, int]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AGENTTRACE_")}
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(
            server.command(folder, port), cwd=folder, env=environment | _QUIET, stdout=log, stderr=log
        )
        try:
            deadline = time.monotonic() + 300
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(OSError):
                    call(port, server.health_path)
                    break
                time.sleep(0.5)
            else:
                log.seek(0)
                sys.exit(f"The server did not start:\n{log.read()}")
            yield process, port
        finally:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                for member in family:
                    member.terminate()
                psutil.wait_procs(family, timeout=60)


def cpu_seconds(process: psutil.Process) -> float:
    return sum(sum(member.cpu_times()[:4]) for member in (process, *process.children(recursive=True)))


def cpu_once_idle(process: psutil.Process, settle_seconds: float) -> float:
    time.sleep(settle_seconds)
    before, after = -1.0, cpu_seconds(process)
    while after - before > 0.05:
        time.sleep(1)
        before, after = after, cpu_seconds(process)
    return after


def disk_bytes(folder: Path) -> int:
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))


def measure(server: Server, shape: workload.Shape, spans: int, interleave: bool = False) -> Result:
    now = time.time_ns()
    bodies, counts = [], []
    requests = workload.requests(spans, shape, since_ns=now - 60 * 10**9, until_ns=now)
    for request in workload.interleaved(requests) if interleave else requests:
        bodies.append(request.SerializeToString())
        counts.append(len(request.resource_spans[0].scope_spans[0].spans))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with running(server, folder) as (process, port):
            empty = disk_bytes(folder)
            # The first request pays for lazy imports.
            call(port, "/v1/traces", bodies[0])
            started = cpu_once_idle(process, 0)
            with ThreadPoolExecutor(CLIENTS) as clients:
                list(clients.map(lambda body: call(port, "/v1/traces", body), bodies[1:]))
            seconds = cpu_once_idle(process, server.settle_seconds) - started
        sent, stored = sum(counts), server.count(folder)
        if stored != sent:
            sys.exit(f"{sent} spans were acknowledged, but {stored} are stored")
        disk = disk_bytes(folder) - empty
    return Result(sent, sum(map(len, bodies)) / sent, sum(counts[1:]) / seconds, disk / sent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mlflow-env", type=Path, help="a virtual environment that has MLflow")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        peer = mlflow_server((arguments.mlflow_env or install_mlflow(Path(scratch))).absolute())
        print(f"{'':<24}{'spans':>9}{'wire B':>9}{'spans/CPU s':>13}{'disk B':>9}")
        for (size, shape), interleave in product(workload.SHAPES.items(), (False, True)):
            name = f"{size} mixed" if interleave else size
            ours = measure(agenttrace_server(), shape, SPANS[size][0], interleave)
            theirs = measure(peer, shape, SPANS[size][1], interleave)
            for label, result in (("agenttrace", ours), ("MLflow", theirs)):
                print(
                    "{:<24}{:>9,}{:>9,.0f}{:>13,.0f}{:>9,.0f}".format(
                        f"{name} {label}", *asdict(result).values()
                    )
                )
            speed = ours.spans_per_cpu_second / theirs.spans_per_cpu_second
            disk = ours.disk_bytes_per_span / theirs.disk_bytes_per_span
            print(
                f"{name}: {speed:.1f} times MLflow's speed (target 15), {disk:.3f} of its disk (target 0.333)"
            )
            figures[name] = {
                "agenttrace": asdict(ours),
                "mlflow": asdict(theirs),
                "speed": speed,
                "disk": disk,
            }
    if arguments.json:
        arguments.json.write_text(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
