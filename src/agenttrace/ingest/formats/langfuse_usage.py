"""Langfuse's usage buckets as totals that include the cache and the reasoning."""

from agenttrace.ingest.formats import fields
from agenttrace.ingest.formats.reading import Record
from agenttrace.ingest.values import count
from agenttrace.model.steps import Usage

_INPUT = ("input", "input_tokens", "prompt_tokens", "promptTokens")
_OUTPUT = ("output", "output_tokens", "completion_tokens", "completionTokens")
_PROVIDERS_TOTAL = (
    "gen_ai.usage.total_tokens",
    "llm.usage.total_tokens",
    "llm.token_count.total",
    "ai.usage.totalTokens",
)


def usage_of(row: Record, original: Record) -> Usage:
    """`row` has lower-case keys without underscores. `original` is the span's OpenTelemetry attributes."""
    stated = fields.table(row.get("usagedetails")) or _older_fields(row)
    buckets = {key: tokens for key in stated if (tokens := count(stated, key)) is not None}
    if not any(buckets.values()):
        return Usage()
    inputs, outputs = count(buckets, *_INPUT), count(buckets, *_OUTPUT)
    details = {key: n for key, n in buckets.items() if key not in _INPUT + _OUTPUT and "total" not in key}
    more_input, more_output = _sum(details, "input") or 0, _sum(details, "output") or 0

    # Buckets are meant to be disjoint, but some integrations have repeated tokens in them. The total tells.
    beyond = (count(original, *_PROVIDERS_TOTAL) or buckets.get("total", -1)) - (inputs or 0) - (outputs or 0)
    if beyond != more_input + more_output:
        # Anthropic's own names, such as `cache_read_input_tokens`, always lie outside its input count.
        may_repeat = more_input <= (inputs or 0) and not _sum(details, "_input_tokens")
        repeats_output = beyond in (0, more_input) and more_output <= (outputs or 0)
        more_input = 0 if may_repeat and beyond in (0, more_output) else more_input
        more_output = 0 if repeats_output else more_output

    written = {key: n for key, n in details.items() if "creat" in key or "writ" in key}
    return Usage(
        input_tokens=(inputs or 0) + more_input if more_input else inputs,
        output_tokens=(outputs or 0) + more_output if more_output else outputs,
        cached_tokens=_sum({key: n for key, n in details.items() if key not in written}, "cache"),
        cache_write_tokens=_sum(written, "cache"),
        reasoning_tokens=_sum(details, "reasoning", "thought"),
    )


def _older_fields(row: Record) -> Record:
    if usage := fields.table(row.get("usage")):
        return usage if usage.get("unit") in (None, "TOKENS") else {}
    return {
        "input": count(row, "inputusage", "prompttokens"),
        "output": count(row, "outputusage", "completiontokens"),
    }


def _sum(buckets: dict[str, int], *words: str) -> int | None:
    matching = [tokens for key, tokens in buckets.items() if any(word in key for word in words)]
    return sum(matching) if matching else None
