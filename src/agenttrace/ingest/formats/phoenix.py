"""Phoenix's spans, from its API or its data frames, back in the flat attributes of OpenInference."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agenttrace.ingest.formats import fields, otlp_json
from agenttrace.ingest.formats.libraries import library_of
from agenttrace.ingest.formats.reading import Reading, Record
from agenttrace.ingest.values import mapping, text, word
from agenttrace.model.spans import Span
from agenttrace.otlp.ids import optional_id

# The conventions hold these as JSON text, which Phoenix may have parsed.
_JSON_TEXT = (
    ".arguments",
    ".messages",
    ".result",
    ".system_instructions",
    ".json_schema",
    ".parameters",
    ".value",
    "invocation_parameters",
    "metadata",
)
_METADATA = "metadata."
# Phoenix adds OpenInference attributes to a GenAI span: what each one begins with, and what it is made from.
_COPIED_FROM = {
    "agent.name": (),
    "graph.node.": (),
    "input.": ("gen_ai.retrieval.",),
    "llm.finish_reason": ("gen_ai.response.finish_reasons",),
    "llm.input_messages.": ("gen_ai.input.messages", "gen_ai.system_instructions"),
    "llm.invocation_parameters": ("gen_ai.request.", "gen_ai.output.type"),
    "llm.model_name": ("gen_ai.request.model",),
    "llm.output_messages.": ("gen_ai.output.messages",),
    "llm.token_count.": ("gen_ai.usage.",),
    "openinference.span.kind": ("gen_ai.",),
    "output.": ("gen_ai.response.", "gen_ai.tool.call.result"),
    "tool.name": ("gen_ai.tool.name",),
}


def read_span(record: Record, reading: Reading) -> None:
    ids = {**{f"context.{key}": value for key, value in mapping(record.get("context")).items()}, **record}
    start_ns, end_ns = fields.times(record.get("start_time"), record.get("end_time"))
    span = Span(
        trace_id=fields.required_id(ids, "context.trace_id"),
        span_id=fields.required_id(ids, "context.span_id"),
        parent_id=optional_id(word(record, "parent_id")),
        name=word(record, "name") or "",
        start_ns=start_ns,
        end_ns=end_ns,
        attributes=_attributes(record),
        failed=fields.is_error(record.get("status_code")),
        status_message=word(record, "status_message") or "",
        events=fields.events(record.get("events"), start_ns),
        source=reading.source,
    )
    reading.found.spans.append(_as_sent(span))


def read_otlp_span(record: Record, reading: Reading) -> None:
    reading.found.spans.append(_as_sent(otlp_json.lone_span(record, reading.source)))


def _as_sent(span: Span) -> Span:
    attributes = _without_copies(span.attributes)
    return replace(span, attributes=attributes, scope=library_of(span.name, attributes))


def _without_copies(attributes: Record) -> Record:
    """The copies mislead: they give a response's id as its text, and call an agent's creation a run."""

    def has(prefix: str | tuple[str, ...]) -> bool:
        return any(key.startswith(prefix) for key in attributes)

    if any(not has(sources) and has(copy) for copy, sources in _COPIED_FROM.items()):
        return attributes  # They are the instrumentor's own.
    copies = tuple(_COPIED_FROM)
    return {key: value for key, value in attributes.items() if not key.startswith(copies)}


def _attributes(record: Record) -> dict[str, Any]:
    nested = fields.table(record.get("attributes"))
    for column, cell in record.items():
        if column.startswith("attributes."):
            # In CSV a nested value is a Python literal. JSON in a cell was text to begin with.
            is_text = isinstance(cell, str) and (
                column.endswith(".value") or not cell.startswith(fields.LITERAL_OPENINGS)
            )
            nested[column.removeprefix("attributes.")] = cell if is_text else fields.decoded(cell)
    flat = dict(pair for key, value in nested.items() for pair in _flattened(key, value))
    if metadata := {
        key.removeprefix(_METADATA): flat.pop(key) for key in list(flat) if key.startswith(_METADATA)
    }:
        flat["metadata"] = text(metadata)
    if (kind := word(record, "span_kind")) not in (None, "UNKNOWN"):
        flat.setdefault("openinference.span.kind", kind)
    return flat


def _flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    # A data frame fills a column with null or NaN for the spans that lack it.
    if value is None or value != value:
        return
    if isinstance(value, dict | list) and key.endswith(_JSON_TEXT):
        yield key, text(value)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(f"{key}.{name}", item)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from _flattened(f"{key}.{index}", item)
    else:
        yield key, value
