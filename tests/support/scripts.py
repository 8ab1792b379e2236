"""Short conversations written as scripts, and read through the real ingest.

    ? The task.
    @Scout Its instructions.
    Scout: What it says. | tool_name {"argument": 1} -> What the tool returns.
    User: What a person says.

`¶` is a line break inside a message.
"""

from agenttrace.analyzers.analysis import Analyzer
from agenttrace.ingest.runs import build_runs
from agenttrace.model.spans import Telemetry, Transcript
from agenttrace.settings import Settings


def transcript(script):
    question, agents, messages = None, {}, []
    for line in filter(None, map(str.strip, script.replace("¶", "\0").splitlines())):
        line = line.replace("\0", "\n")
        if line.startswith("? "):
            question = line[2:]
        elif line.startswith("@"):
            name, _, agents[name] = line[1:].partition(" ")
        else:
            messages += _messages(line, f"call-{len(messages)}")
    return Transcript(messages, question, agents, "script.json")


def _messages(line, call_id):
    name, _, rest = line.partition(":")
    words, _, call = rest.partition(" | ")
    said = {"role": "user" if name == "User" else "assistant", "name": name, "content": words.strip()}
    if not call:
        return [said]
    request, _, result = call.partition(" -> ")
    tool, _, arguments = request.partition(" ")
    said["tool_calls"] = [{"id": call_id, "function": {"name": tool, "arguments": arguments}}]
    return [said, {"role": "tool", "tool_call_id": call_id, "content": result}]


def analyze(script):
    (run,) = build_runs(Telemetry(transcripts=[transcript(script)]), Settings())
    return Analyzer(Settings()).analyze(run)
