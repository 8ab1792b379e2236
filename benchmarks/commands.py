"""The commands as a user runs them, on a store with two weeks of a million spans each.

    python benchmarks/commands.py [--spans N] [--folder FOLDER]

Times are wall-clock, so the machine should be idle. Memory is the peak of the command and its worker
processes together. The first report starts with no cache, so it analyses both weeks. A folder that is given
is kept, and its stores are used again.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import workload

from agenttrace.store import open_store

AGENTTRACE = str(Path(sys.executable).with_name("agenttrace"))


@dataclass
class Usage:
    seconds: float = 0
    cpu_seconds: float = 0
    peak_bytes: int = 0


def watched(*command: str) -> Usage:
    usage, cpu, start = Usage(), {}, time.perf_counter()
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            usage.peak_bytes = max(usage.peak_bytes, sum(member.memory_info().rss for member in family))
            cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    usage.seconds, usage.cpu_seconds = time.perf_counter() - start, sum(cpu.values())
    return usage


def best_seconds(*command: str, repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def filled(location: Path, spans: int, weeks: int) -> str:
    """With `spans` in week 2026-W40, and in each of the `weeks - 1` before it."""
    if not location.exists():
        for back in reversed(range(weeks)):
            monday = workload.MONDAY_NS - back * workload.WEEK_NS
            workload.fill(
                str(location), spans, seed=back, since_ns=monday, until_ns=monday + workload.WEEK_NS
            )
    # As a collector leaves a day ten minutes after its last span.
    open_store(location).compact(everything=True)
    shutil.rmtree(location / "cache", ignore_errors=True)
    return str(location)


def show_seconds(store: str, *options: str, repeats: int = 5) -> float:
    run = next(open_store(store).latest())[:12]
    return best_seconds(AGENTTRACE, "show", run, "--store", store, *options, repeats=repeats)


def measure_show(folder: Path, large: str, small: str) -> None:
    def say(what: str, among_many: float, among_few: float) -> None:
        ratio = among_many / among_few
        print(f"{what}: {among_many:.2f} s, {ratio:.2f} times its time among 1,000 spans (target 2)")

    say("show", show_seconds(large), show_seconds(small))
    (folder / "keyed.toml").write_text('run_key = "session.id"\n')
    keyed = ("--settings", str(folder / "keyed.toml"))
    among_few = show_seconds(small, *keyed)
    say("show with a run key, the first time", show_seconds(large, *keyed, repeats=1), among_few)
    say("show with a run key, after that", show_seconds(large, *keyed), among_few)


def measure(folder: Path, spans: int) -> None:
    ours = best_seconds(AGENTTRACE, "--help", repeats=20)
    bare = best_seconds(sys.executable, "-c", "import click", repeats=20)
    print(f"--help: {ours * 1000:.0f} ms, {ours / bare:.2f} times `import click` (target 2)")

    large, small = filled(folder / "two-weeks", spans, weeks=2), filled(folder / "small", 1000, weeks=1)
    measure_show(folder, large, small)

    report = (AGENTTRACE, "report", "--store", large, "--week", "2026-W40", "-o", str(folder / "week.html"))
    first = watched(*report)
    cores, page = first.cpu_seconds / first.seconds, (folder / "week.html").stat().st_size
    print(
        f"report over two weeks of {spans:,} spans: {first.seconds:.0f} s on {cores:.1f} cores, "
        f"{first.peak_bytes / 1e9:.2f} GB (target 2), a page of {page / 1e6:.2f} MB"
    )
    workload.fill(large, spans // 100, seed=time.time_ns())
    again = watched(*report)
    print(
        f"again after 1% more: {again.seconds:.1f} s, {again.seconds / first.seconds:.3f} of the first "
        f"(target 0.1), {again.peak_bytes / 1e9:.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--spans", type=int, default=1_000_000, help="in each week")
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments.folder or Path(scratch), arguments.spans)


if __name__ == "__main__":
    main()
