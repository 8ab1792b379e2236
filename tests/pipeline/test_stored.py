"""Auditing a store: the cache, periods, look-ups, processes and a cluster."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import agenttrace as library
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.results import Label
from agenttrace.model.spans import SpanKey
from agenttrace.otlp import trace_request_from_json
from agenttrace.pipeline import cache, stored
from agenttrace.pipeline.executors import in_process, in_processes, on_cluster
from agenttrace.pipeline.job import Job
from agenttrace.pipeline.stored import audit_store, find_in_store
from agenttrace.settings import Settings
from agenttrace.store import open_store

from support.commands import agenttrace, audit_json
from support.traces import otlp_json

DAY = 86_400
MIDNIGHT = 20_718 * DAY


def write(spans):
    """Each call is a writer of its own, as another collector would be."""
    open_store("store", create=True).write(trace_request_from_json(json.dumps(otlp_json(spans)).encode()))


@pytest.fixture
def traces(ferry):
    made = [ferry(lossy=index % 2, start=MIDNIGHT + index * DAY // 2 + 60) for index in range(6)]
    write([span for trace in made for span in trace.spans])
    return made


def audited(job=None):
    """The results, and the traces that had to be analysed for them."""
    analysed = []

    def execute(work, shards):
        analysed.extend(trace for shard in shards for group in shard.groups for trace in group.trace_ids)
        return in_process(work, shards)

    return audit_store(open_store("store"), job or Job(Settings()), execute).runs, set(analysed)


def uncached(execute):
    shutil.rmtree("store/cache", ignore_errors=True)
    return audit_store(open_store("store"), Job(Settings()), execute).runs


def test_a_store_gives_what_the_same_files_give(traces):
    files = [trace.write(f"{trace.id}.json") for trace in traces]
    from_files = [run | {"source": "store"} for run in audit_json(*files)["runs"]]
    assert audit_json("--store", "store")["runs"] == from_files
    assert audit_json("--store", "store")["runs"] == from_files


def test_only_new_and_changed_runs_are_analysed_again(traces, ferry):
    first, analysed = audited()
    assert len(analysed) == 6
    write(traces[0].spans)
    assert audited() == (first, set())

    new = ferry(start=MIDNIGHT)
    write([*new.spans, replace(traces[2].spans[2], span_id="e" * 16)])
    runs, analysed = audited()
    assert analysed == {new.id, traces[2].id}
    assert runs == uncached(in_process)


def test_settings_scores_and_an_upgrade_refresh_the_cache(traces, monkeypatch):
    audited()
    assert len(audited(Job(Settings(pass_score=0.9)))[1]) == 6
    runs, analysed = audited(Job(Settings(), {traces[0].id: Label(score=0.0)}))
    assert (analysed, runs[0].failed_by) == ({traces[0].id}, "score")

    monkeypatch.setattr(cache, "code_version", lambda: "next")
    assert len(audited()[1]) == 6
    assert [path.name for path in Path("store/cache/results").iterdir() if any(path.glob("*/*/*"))] == [
        "next"
    ]


def test_a_damaged_cache_loses_nothing(traces):
    first, _ = audited()
    for path in Path("store/cache").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:20])
    assert audited()[0] == first


def test_a_run_across_midnight_and_collectors_is_one_run_of_the_day_it_began(ferry):
    trace = ferry(start=MIDNIGHT - 2)
    write(trace.spans[::2])
    write(trace.spans[1::2])
    (run,), _ = audited(Job(Settings(), until_ns=MIDNIGHT * 10**9))
    assert (run.complete, run.totals.spans) == (True, len(trace.spans))
    assert audited(Job(Settings(), since_ns=MIDNIGHT * 10**9))[0] == []


@pytest.mark.parametrize("by_link", [True, False])
def test_joined_traces_are_one_run_in_an_audit_and_a_look_up(ferry, by_link):
    first, second = (ferry(start=MIDNIGHT + offset, ticket="T-1") for offset in (-60, 60))
    second.root.links = [SpanKey(first.id, first.root.span_id)] if by_link else []
    write(first.spans + second.spans)
    job = Job(Settings(run_key=None if by_link else "ticket"))
    assert [run.trace_ids for run in audited(job)[0]] == [[first.id, second.id]]
    for ref in (first.id[:8], second.id[:8], "last"):
        assert find_in_store(ref, open_store("store"), job).trace_ids == [first.id, second.id]


def test_a_run_is_found_by_prefix_or_as_the_last(traces):
    def find(ref):
        return find_in_store(ref, open_store("store"), Job(Settings())).id

    assert (find(traces[1].id[:8].upper()), find("last")) == (traces[1].id, traces[-1].id)
    with pytest.raises(AgentTraceError, match="several runs"):
        find("")
    with pytest.raises(AgentTraceError, match="no run has an id that starts with zz"):
        find("zz")


def test_the_python_call_reads_the_store_that_the_environment_names(traces, monkeypatch):
    monkeypatch.setenv("AGENTTRACE_STORE", "store")
    assert library.audit().load(traces[1].id).answer == "Arrive early."


def test_several_processes_give_the_same_results(traces):
    assert uncached(in_processes(2)) == uncached(in_process)


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0", "n_workers": 0}
    with distributed.LocalCluster(**options) as scheduler, distributed.Client(scheduler) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        flags = ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
        workers = [subprocess.Popen([*command, *flags], cwd="/", stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_midway_gives_the_same_results(ferry, cluster, monkeypatch):
    address, workers = cluster
    write([span for index in range(60) for span in ferry(index % 2, start=MIDNIGHT + index).spans])
    monkeypatch.setattr(stored, "SHARD_BYTES", 1)

    def with_a_kill(work, shards):
        outputs = on_cluster(address)(work, shards)
        yield next(outputs)
        workers[0].kill()
        yield from outputs

    assert uncached(with_a_kill) == uncached(in_process)
    assert workers[0].wait() < 0
    local = agenttrace("audit", "--store", "store", "--json", "-").stdout
    shutil.rmtree("store/cache")
    assert agenttrace("audit", "--store", "store", "--scheduler", address, "--json", "-").stdout == local
