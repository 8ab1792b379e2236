"""Auditing a store: the cache, periods, look-ups, processes and a cluster."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import date
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pytest

import agenttrace as library
from agenttrace.analyzers import engine
from agenttrace.analyzers.rule import Rule
from agenttrace.analyzers.trends.summary import summary_of
from agenttrace.ingest.formats import read_paths
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.findings import Finding
from agenttrace.model.results import Label
from agenttrace.model.spans import SpanKey
from agenttrace.otlp import trace_request_from_json
from agenttrace.pipeline import cache, executors, shards, stored
from agenttrace.pipeline.executors import in_process, in_processes, on_cluster
from agenttrace.pipeline.job import Job
from agenttrace.pipeline.lookup import find_in_store
from agenttrace.pipeline.stored import audit_store, summarise_store
from agenttrace.settings import Settings
from agenttrace.store import keys, open_store

from support.commands import agenttrace, audit_json
from support.s3 import use_s3
from support.traces import otlp_json

DAY = 86_400
MIDNIGHT = 20_718 * DAY


def write(spans, store="store"):
    """Each call is a writer of its own, as another collector would be."""
    open_store(store, create=True).write(trace_request_from_json(json.dumps(otlp_json(spans)).encode()))


@pytest.fixture
def traces(ferry):
    made = [ferry(lossy=index % 2, start=MIDNIGHT + index * DAY // 2 + 60) for index in range(6)]
    write([span for trace in made for span in trace.spans])
    return made


def audited(job=None):
    """The results, and the traces that had to be analysed for them. A report's summaries must agree."""
    job, analysed = job or Job(Settings()), []

    def execute(work, tasks):
        analysed.extend(trace for shard in tasks for group in shard.groups for trace in group.trace_ids)
        return in_process(work, tasks)

    runs = audit_store(open_store("store"), job, execute).runs
    summaries = summarise_store(open_store("store"), job, execute).runs
    assert sorted(summaries, key=lambda run: (run.start_ns, run.id)) == list(map(summary_of, runs))
    return runs, set(analysed)


def uncached(execute):
    shutil.rmtree("store/cache", ignore_errors=True)
    return audit_store(open_store("store"), Job(Settings()), execute).runs


def test_a_store_gives_what_the_same_files_give(traces):
    files = [trace.write(f"{trace.id}.json") for trace in traces]
    from_files = [run | {"source": "store"} for run in audit_json(*files)["runs"]]
    assert audit_json("--store", "store")["runs"] == from_files
    assert audit_json("--store", "store")["runs"] == from_files


def test_a_second_instrumentors_stray_calls_count_once_and_lookalikes_stay_apart(ferry):
    recorded = Path(__file__).parents[1] / "runs/data/wirings/langgraph_two_instrumentors-loss.otlp.jsonl.gz"
    trace = ferry(start=MIDNIGHT)
    call = next(span for span in trace.spans if span.name.startswith("chat"))
    spans = [*read_paths([recorded]).spans, *trace.spans, replace(call, trace_id="f" * 32, parent_id=None)]
    write(spans)
    Path("all.json").write_text(json.dumps(otlp_json(spans)))
    from_file = [run | {"source": "store"} for run in audit_json("all.json")["runs"]]
    assert len(from_file) == 3
    assert audit_json("--store", "store")["runs"] == from_file
    assert audited()[1] == set()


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
    assert [path.name for path in Path("store/cache/results").iterdir() if any(path.glob("*/*/*/*"))] == [
        "next"
    ]


def test_a_change_to_a_helper_of_a_users_rule_is_another_version(monkeypatch):
    Path("house").mkdir()
    Path("house/__init__.py").write_text("def check(run): return []")
    monkeypatch.syspath_prepend(".")
    monkeypatch.setattr(cache, "all_rules", lambda: {"own": Rule("own", __import__("house").check)})
    versions = []
    for limit in (1, 1, 2):
        Path("house/limits.py").write_text(f"LIMIT = {limit}")
        versions.append(cache.code_version.__wrapped__())
    assert versions[0] == versions[1] != versions[2]


def test_a_change_to_a_users_rule_that_is_a_partial_is_another_version(monkeypatch):
    Path("wrapped-1.dist-info").mkdir()
    Path("wrapped-1.dist-info/METADATA").write_text("Name: wrapped\nVersion: 1\n")
    Path("wrapped-1.dist-info/entry_points.txt").write_text("[agenttrace.rules]\nown = wrapped:check\n")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(cache, "all_rules", engine.all_rules.__wrapped__)
    versions = []
    for limit in (1, 1, 2):
        Path("wrapped.py").write_text(f"from functools import partial\ncheck = partial(max, {limit})")
        versions.append(cache.code_version.__wrapped__())
    assert versions[0] == versions[1] != versions[2]


def with_rule(monkeypatch, check):
    monkeypatch.delenv("AGENTTRACE_DEBUG")
    monkeypatch.setattr(engine, "all_rules", lambda: {"own": Rule("own", check)})


def test_a_rule_that_failed_once_is_tried_again(traces, monkeypatch):
    outages = [TimeoutError("no answer")]

    def check(run):
        if outages:
            raise outages.pop()
        return []

    with_rule(monkeypatch, check)
    (failed,) = [
        run.id for run in summarise_store(open_store("store"), Job(Settings())).runs if run.unchecked
    ]
    runs, analysed = audited()
    assert (analysed, [run.not_checked for run in runs]) == ({failed}, [[]] * 6)


@pytest.mark.parametrize("fact", [7, object()])
def test_a_finding_that_cannot_be_kept_costs_only_its_own_run(traces, monkeypatch, fact):
    with_rule(monkeypatch, lambda run: [Finding(message="", fix="", fact=fact)] * (run.id == traces[0].id))
    audit = audit_store(open_store("store"), Job(Settings()))
    assert (len(audit.runs), [traces[0].id in str(skipped) for skipped in audit.skipped]) == (5, [True])


def test_pruning_keeps_the_results_of_the_days_that_stay(traces):
    before, _ = audited()
    store = open_store("store")
    store.prune(date.fromisoformat(store.days()[1]))
    assert {name.split("/")[-2] for name in store.cache.names()} == {f"day={day}" for day in store.days()}
    assert audited() == (before[2:], set())


@pytest.mark.parametrize("unpacks", [False, True])
def test_a_damaged_cache_loses_nothing(traces, unpacks):
    first, _ = audited()
    for path in Path("store/cache").rglob("*"):
        if path.is_file():
            altered = pa.input_stream(path, "zstd").read().replace(b"scout", b"scoot")
            path.write_bytes(pa.compress(altered, "zstd") if unpacks else path.read_bytes()[:20])
    assert audited()[0] == first
    assert audited() == (first, set())


def test_many_small_cache_files_are_merged_and_count_each_run_once(ferry, monkeypatch):
    write([span for index in range(20) for span in ferry(index % 2, start=MIDNIGHT + index).spans])
    monkeypatch.setattr(shards, "SHARD_BYTES", 1)
    first = uncached(in_process)
    files = open_store("store").cache
    # As when two commands analyse the same runs at once.
    for name in files.names():
        folder, _, file = name.rpartition("/")
        files.put(f"{folder}/0{file}", files.get(name))
    assert audited() == audited() == (first, set())
    assert len(files.names()) == 2


def test_a_report_decodes_no_whole_result_and_leaves_them_for_an_audit(traces, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(stored, "decode_results")
        done = agenttrace("report", "--store", "store", "--week", "2026-W39", "--json", "-")
    assert json.loads(done.stdout)["totals"]["runs"] == 6
    assert audited()[1] == set()


def test_a_cache_that_cannot_be_opened_only_costs_time(traces, monkeypatch):
    monkeypatch.setattr(keys, "WORTH_CACHING_BYTES", 0)
    first, _ = audited(Job(Settings(run_key="ticket")))
    shutil.rmtree("store/cache")
    Path("store/cache").symlink_to("cache")
    assert audited(Job(Settings(run_key="ticket")))[0] == first


def test_a_run_across_midnight_and_collectors_is_one_run_of_the_day_it_began(ferry):
    trace = ferry(start=MIDNIGHT - 2)
    write(trace.spans[::2])
    write(trace.spans[1::2])
    (run,), _ = audited(Job(Settings(), until_ns=MIDNIGHT * 10**9))
    assert (run.complete, run.totals.spans) == (True, len(trace.spans))
    assert audited(Job(Settings(), since_ns=MIDNIGHT * 10**9))[0] == []


@pytest.mark.parametrize("by_link", [True, False])
def test_joined_traces_are_one_run_of_one_period_however_far_apart(ferry, by_link):
    parts = [ferry(start=MIDNIGHT + offset, ticket="T-1") for offset in (-5 * DAY, 60, 5 * DAY)]
    for earlier, later in pairwise(parts):
        later.root.links = [SpanKey(earlier.id, earlier.root.span_id)] if by_link else []
    write([span for part in parts for span in part.spans])
    job, ids = Job(Settings(run_key=None if by_link else "ticket")), [part.id for part in parts]
    assert [run.trace_ids for run in audited(job)[0]] == [ids]
    assert [run.trace_ids for run in audited(replace(job, until_ns=MIDNIGHT * 10**9))[0]] == [ids]
    assert audited(replace(job, since_ns=MIDNIGHT * 10**9))[0] == []
    for ref in (ids[0][:8], ids[1][:8], "last"):
        assert find_in_store(ref, open_store("store"), job.settings).trace_ids == ids


def test_a_look_up_follows_a_link_and_then_a_run_key_as_an_audit_does(ferry):
    parts = [ferry(start=MIDNIGHT + n, **keys) for n, keys in enumerate([{"ticket": "T-1"}] * 2 + [{}])]
    parts[2].root.links = [SpanKey(parts[1].id, parts[1].root.span_id)]
    write([span for part in parts for span in part.spans])
    settings = Settings(run_key="ticket")
    (run,), _ = audited(Job(settings))
    for part in parts:
        assert find_in_store(part.id, open_store("store"), settings).trace_ids == run.trace_ids


@pytest.mark.parametrize("tickets", [(" ", " "), ("T-1", "T-1 "), (7, "7"), (["a"], ["a"]), (0.5, 0.5)])
def test_a_run_key_joins_the_same_traces_in_a_store_as_in_files(ferry, tickets):
    made, settings = [ferry(ticket=ticket) for ticket in tickets], Settings(run_key="ticket")
    write([span for trace in made for span in trace.spans])
    from_files = library.audit([trace.write(f"{trace.id}.json") for trace in made], settings=settings)
    assert len(audited(Job(settings))[0]) == len(from_files.runs)


def test_a_run_is_found_by_prefix_or_as_the_last(traces):
    def find(ref):
        return find_in_store(ref, open_store("store"), Settings()).id

    assert (find(traces[1].id[:8].upper()), find("last")) == (traces[1].id, traces[-1].id)
    with pytest.raises(AgentTraceError, match="several runs"):
        find("")
    with pytest.raises(AgentTraceError, match="no run has an id that starts with zz"):
        find("zz")


def test_the_python_call_reads_the_store_that_the_environment_names(traces, monkeypatch):
    monkeypatch.setenv("AGENTTRACE_STORE", "store")
    assert library.audit().load(traces[1].id).answer == "Arrive early."


def test_several_processes_give_the_same_results(traces, monkeypatch):
    monkeypatch.setattr(executors, "WORTH_PROCESSES_BYTES", 0)
    assert uncached(in_processes(2)) == uncached(in_process)


def test_a_little_work_starts_no_process():
    tasks = [SimpleNamespace(bytes=1000)] * 3
    assert set(in_processes(2)(lambda task: os.getpid(), tasks)) == {os.getpid()}


class Fatal(int):
    bytes = executors.WORTH_PROCESSES_BYTES

    def __reduce__(self):
        return int, (1,)


def test_a_process_that_dies_is_a_clear_error():
    with pytest.raises(AgentTraceError, match="a worker process died"):
        list(in_processes(2)(os._exit, [Fatal(), Fatal()]))


def test_a_worker_that_cannot_see_the_store_says_so(traces):
    def elsewhere(work, tasks):
        Path("store").rename("out of reach")
        return in_process(work, tasks)

    with pytest.raises(AgentTraceError, match="a worker finds no store at store"):
        uncached(elsewhere)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0", "n_workers": 0}
    with distributed.LocalCluster(**options) as scheduler, distributed.Client(scheduler) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        flags = ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
        workers = [subprocess.Popen([*command, *flags], cwd="/", stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.parametrize("on_s3", [False, True])
def test_audits_and_reports_are_the_same_on_a_cluster(ferry, cluster, on_s3, request):
    client, _ = cluster
    store = use_s3(request) if on_s3 else "store"
    variables = {name: value for name, value in os.environ.items() if on_s3 and name.startswith("AWS_")}
    client.run(lambda: __import__("os").environ.update(variables))
    made = [ferry(index % 2, start=MIDNIGHT + index * DAY - 2) for index in range(4)]
    for half in (0, 1):
        write([span for trace in made for span in trace.spans[half::2]], store)

    def afresh(*command):
        files = open_store(store).cache
        for name in files.names():
            files.delete(name)
        done = agenttrace(*command, "--store", store, "--json", "-")
        assert done.exit_code == 0, done.output
        return done.stdout

    for command in (["audit"], ["report", "--since", "2026-09-21", "--until", "2026-09-28"]):
        there = afresh(*command, "--scheduler", client.scheduler.address)
        assert (there, json.loads(there)["totals"]["runs"]) == (afresh(*command), 4)


def test_a_cluster_that_loses_a_worker_midway_gives_the_same_results(ferry, cluster, monkeypatch):
    client, workers = cluster
    write([span for index in range(60) for span in ferry(index % 2, start=MIDNIGHT + index).spans])
    monkeypatch.setattr(shards, "SHARD_BYTES", 1)

    def with_a_kill(work, tasks):
        outputs = on_cluster(client.scheduler.address)(work, tasks)
        yield next(outputs)
        workers[0].kill()
        yield from outputs

    assert uncached(with_a_kill) == uncached(in_process)
    assert workers[0].wait() < 0
