"""Makes one span's account of a model call consistent, and completes it from another span's."""

from dataclasses import fields

from agenttrace.ingest.nodes import CallRecord
from agenttrace.model.steps import Request, Usage

_CUT_OFF = {"continuation", "length", "max_output_tokens", "max_tokens", "model_context_window_exceeded"}
_CALL_FIELDS = ("model", "provider", "service_tier", "response_id", "finish_reason")
_USAGE_FIELDS = tuple(item.name for item in fields(Usage))
_REQUEST_FIELDS = tuple(item.name for item in fields(Request))


def normalise(call: CallRecord) -> None:
    """Make input include the cache and output include the reasoning, where the counts show they do not."""
    if call.model:
        call.model = _once(call.model)
    if call.finish_reason:
        reason = _once(call.finish_reason).lower().rpartition(".")[2]
        call.finish_reason = "length" if reason in _CUT_OFF else reason
    if call.request.effort:
        call.request.effort = call.request.effort.lower()
    usage = call.usage
    _derive_missing_side(call)
    if not (usage.total_tokens or cache_tokens(usage) or usage.reasoning_tokens):
        # No real call is free: zeros are what some instrumentors write when a stream had no usage.
        call.usage = Usage(reasoning_estimate=usage.reasoning_estimate)
        return
    _include_cache(usage, call.total_tokens)
    _include_reasoning(call)


def cache_tokens(usage: Usage) -> int:
    return (usage.cached_tokens or 0) + (usage.cache_write_tokens or 0)


def _once(name: str) -> str:
    """Adding up a stream's chunks repeats whatever name several of them held."""
    return name[: (name + name).find(name, 1)]


def _derive_missing_side(call: CallRecord) -> None:
    usage, total = call.usage, call.total_tokens
    if call.is_embedding:
        usage.input_tokens, usage.output_tokens = usage.input_tokens or total, 0
    elif total and usage.output_tokens is None and usage.input_tokens and usage.input_tokens <= total:
        cache = cache_tokens(usage)
        usage.output_tokens = max(
            total - usage.input_tokens - (cache if cache > usage.input_tokens else 0), 0
        )
    elif total and usage.input_tokens is None and usage.output_tokens and usage.output_tokens < total:
        usage.input_tokens = total - usage.output_tokens


def _unexplained(usage: Usage, total: int | None) -> int:
    return (total or 0) - (usage.total_tokens or 0)


def _include_cache(usage: Usage, total: int | None) -> None:
    cache = cache_tokens(usage)
    if usage.input_tokens is None or not cache:
        return
    extra = _unexplained(usage, total)
    if extra == usage.cache_write_tokens and extra > 0 and (usage.cached_tokens or 0) <= usage.input_tokens:
        # Some libraries add the reads to the input, and not the writes.
        usage.input_tokens += extra
    elif cache > usage.input_tokens or extra in (cache, cache + (usage.reasoning_tokens or 0)):
        usage.input_tokens += cache


def _include_reasoning(call: CallRecord) -> None:
    usage = call.usage
    if usage.output_tokens is None:
        return
    extra, reasoning = _unexplained(usage, call.total_tokens), usage.reasoning_tokens
    if reasoning and (reasoning > usage.output_tokens or extra >= reasoning):
        usage.output_tokens += reasoning
    elif extra > 0 and usage.input_tokens and reasoning is None and "gemini" in (call.model or ""):
        # Gemini's total holds the thoughts, which are billed as output, even where no attribute counts them.
        usage.output_tokens += extra
        usage.reasoning_estimate = extra


def complete(call: CallRecord, known: CallRecord) -> None:
    """Fill in `call` from another account of the same call."""
    complete_request(call, known)
    _fill(call, known, _CALL_FIELDS)
    complete_usage(call.usage, known.usage)
    if known.inputs and (
        not call.inputs or (call.gap and not known.gap and len(known.inputs) >= len(call.inputs))
    ):
        call.inputs, call.gap = known.inputs, known.gap
    call.outputs = call.outputs or known.outputs


def complete_request(call: CallRecord, known: CallRecord) -> None:
    _fill(call.request, known.request, _REQUEST_FIELDS)


def complete_usage(usage: Usage, known: Usage) -> None:
    # The account that knows of the cache, or of the reasoning, is also the one whose count includes it.
    if cache_tokens(known) > cache_tokens(usage) and known.input_tokens:
        usage.input_tokens = max(usage.input_tokens or 0, known.input_tokens)
    if (known.reasoning_tokens or 0) > (usage.reasoning_tokens or 0) and known.output_tokens:
        usage.output_tokens = max(usage.output_tokens or 0, known.output_tokens)
    for name in _USAGE_FIELDS:
        if not getattr(usage, name) and (count := getattr(known, name)) is not None:
            setattr(usage, name, count)


def _fill(target: object, source: object, names: tuple[str, ...]) -> None:
    for name in names:
        if getattr(target, name) in (None, (), []):
            setattr(target, name, getattr(source, name))
