"""Seeded damage to every format: nothing may raise, and whatever is read keeps its declared types."""

import json
import os
import random
from contextlib import suppress

import pytest

from agenttrace.model.errors import AgentTraceError
from agenttrace.model.spans import Telemetry
from agenttrace.otlp import (
    logs_from_request,
    logs_request_from_json,
    spans_from_request,
    trace_request_from_json,
)

from support.exports import check_types, lines, otlp_span, read, samples

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
ODD_VALUES = [
    *(None, True, 0, -1, 1.5, 2**64, 10**400, 1e308, float("nan"), float("inf")),
    *("", " ", "x", "0", "-1", "²", "tr-", "0x", "\ud83d", "\0", "null", "NaN", "9" * 5000),
    *("9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00+23:00", '"\\ud83d"', "[" * 5000, "[{}]", "[1]"),
    *("{'a': {1, b'x'}, 2: '\\ud83d'}", '{"usage": 1, "choices": [1], "tools": [1]}'),
    *([], {}, [None], [[]], [{}], ["x"], {"": {}}, {"role": [], "content": {}}, {"args": 1, "kwargs": 2}),
]
LOGS = {
    "resourceLogs": [{"scopeLogs": [{"logRecords": [otlp_span(1, timeUnixNano="1", body={"intValue": 1})]}]}]
}
OTHERS = {
    "logs": [LOGS],
    "console logs": [
        {"body": "x", "severity_number": 9, "trace_id": "0x1", "span_id": "0x1", "timestamp": 1}
    ],
    "transcript": [
        {"question": "?", "agents": [{"name": "a"}], "messages": [{"role": "user", "content": "x"}]}
    ],
    "langfuse metadata": [
        {
            **{"id": "1", "traceId": "2", "type": "GENERATION", "startTime": "2026-01-01", "model": "m"},
            "metadata": {"attributes": {"ai.response.toolCalls": [{}]}, "scope.name": "s"},
            "input": [
                {"role": "user", "content": "x"},
                {"role": "tool", "content": {"function": {"name": "f"}}},
            ],
            "usage": {"input": 1, "unit": "TOKENS"},
        }
    ],
}


def documents(name):
    if name in OTHERS:
        return json.loads(json.dumps(OTHERS[name]))
    text = samples()[name].decode()
    if name == "console.txt":
        return json.loads("[" + text.replace("}\n{", "},{") + "]")
    return [json.loads(part) for part in (text.splitlines() if name.endswith("l") else [text])]


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


def with_odd_values(name, chance):
    damaged = documents(name)
    everywhere = list(places(damaged))
    for node, key in chance.sample(everywhere, min(len(everywhere) // 4, chance.choice([1, 3, 12]))):
        if isinstance(node, dict) and chance.random() < 0.15:
            del node[key]
        else:
            node[key] = chance.choice(ODD_VALUES)
    return damaged


@pytest.mark.parametrize("name", samples())
def test_damaged_bytes(name):
    chance = random.Random(name)
    for _ in range(ROUNDS):
        data = bytearray(samples()[name])
        for _ in range(chance.choice([1, 2, 8])):
            start = chance.randrange(len(data) + 1)
            put = chance.choice(
                [b"", chance.randbytes(1), chance.randbytes(9), b"\n", b"\r", b'"', b"\n{", b"\0"]
            )
            data[start : start + chance.choice([0, len(put), len(put), 40, 4000])] = put
        check_types(read(bytes(data)))


@pytest.mark.parametrize(
    "name", [*OTHERS, *(n for n in samples() if n.endswith((".json", ".jsonl", ".txt")))]
)
def test_odd_values(name):
    chance = random.Random(name)
    for _ in range(ROUNDS):
        check_types(read(lines(with_odd_values(name, chance))))


@pytest.mark.parametrize(
    ("name", "parse"), [("otlp.jsonl", trace_request_from_json), ("logs", logs_request_from_json)]
)
def test_odd_values_in_a_request(name, parse):
    chance = random.Random(name)
    for _ in range(ROUNDS):
        for document in with_odd_values(name, chance):
            with suppress(AgentTraceError):
                request = parse(json.dumps(document).encode())
                request = type(request).FromString(request.SerializeToString())
                if name == "logs":
                    check_types(Telemetry(logs=logs_from_request(request)))
                else:
                    check_types(Telemetry([s for s in spans_from_request(request) if all(s.key)]))
