"""A share of the runs to analyse, and what a worker does with it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from agenttrace.ingest.traces import spans_by_run, spans_by_trace
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.results import RunResult
from agenttrace.model.spans import Skipped, Span, Telemetry
from agenttrace.pipeline.cache import code_version
from agenttrace.pipeline.groups import Group
from agenttrace.pipeline.job import Job, failure, rare_collections
from agenttrace.pipeline.packs import Entry, Form, entries_of, pack, parts_of
from agenttrace.store import Store

SHARD_BYTES = 24 * 2**20
_RULE_FAILED = "the rule failed"


@dataclass(frozen=True, slots=True)
class Shard:
    store: Store
    job: Job
    day: str
    groups: list[Group]
    code_version: str

    @property
    def bytes(self) -> int:
        return sum(group.bytes for group in self.groups)


class Done(NamedTuple):
    day: str
    lasting: dict[Form, bytes]
    passing: dict[Form, bytes]
    """The runs in which a rule failed. It may have been for a passing reason, so they are not cached."""
    skipped: list[Skipped]


def shards_of(store: Store, job: Job, day: str, groups: list[Group]) -> Iterator[Shard]:
    # In the order that the store reads fastest.
    ordered = sorted(groups, key=lambda group: group.trace_ids)
    for part in parts_of(ordered, lambda group: group.bytes, SHARD_BYTES):
        labels = {
            trace: job.labels[trace] for group in part for trace in group.trace_ids if trace in job.labels
        }
        yield Shard(store, replace(job, labels=labels), day, part, code_version())


@rare_collections()
def analyse(shard: Shard) -> Done:
    """Runs wherever the executor sends it. It reads its own spans, and returns only packed results."""
    if shard.code_version != code_version():
        raise AgentTraceError("a worker has another version of agenttrace, its rules or its libraries")
    if not shard.store.exists():
        raise AgentTraceError(
            f"a worker finds no store at {shard.store.location}. "
            "Workers need the folder at the same path, or the bucket's endpoint and credentials."
        )
    lasting: dict[Form, dict[str, Entry]] = defaultdict(dict)
    passing: dict[Form, dict[str, Entry]] = defaultdict(dict)
    skipped = []
    for group, spans in _read(shard):
        results = _results(group, spans, shard.job)
        if isinstance(results, Skipped):
            skipped.append(results)
            continue
        try:
            entries = entries_of(results)
        except (TypeError, ValueError, OverflowError) as error:
            skipped.append(failure(spans, error))
            continue
        failed = any(gap.reason.startswith(_RULE_FAILED) for run in results for gap in run.not_checked)
        for form, entry in entries.items():
            (passing if failed else lasting)[form][group.key] = entry
    return Done(shard.day, _packs(lasting), _packs(passing), skipped)


def _read(shard: Shard) -> Iterator[tuple[Group, list[Span]]]:
    trace_ids = [trace_id for group in shard.groups for trace_id in group.trace_ids]
    days = {day for group in shard.groups for day in group.days}
    by_trace = spans_by_trace(shard.store.read(trace_ids, days))
    for group in shard.groups:
        if spans := [span for trace_id in group.trace_ids for span in by_trace.pop(trace_id, ())]:
            yield group, spans


def _results(group: Group, spans: list[Span], job: Job) -> list[RunResult] | Skipped:
    results = []
    for run in [spans] if group.is_one_run else spans_by_run(Telemetry(spans), job.settings.run_key):
        result = job.result_of(run)
        if isinstance(result, Skipped):
            return result
        if result:
            results.append(result)
    return results


def _packs(by_form: dict[Form, dict[str, Entry]]) -> dict[Form, bytes]:
    return {form: pack(entries) for form, entries in by_form.items()}
