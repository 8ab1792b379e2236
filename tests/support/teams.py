"""Reads short scripts of a team at work, and turns each into a trace.

# ferry check-in: handoff-loss scout      the case, then the rule and agent expected, if any
Q the user's question
B scout: the lead's brief                 P instead of B plans first and hears all replies at the end
T the worker's tool result                indented lines continue the line above
R the worker's reply
A the lead's answer
"""

import json
import re
from dataclasses import dataclass

from support.traces import Trace


@dataclass
class Case:
    name: str
    faults: set
    trace: Trace
    script: str


def cases(path):
    return [case(script) for script in re.split(r"^# ", path.read_text(encoding="utf-8"), flags=re.M)[1:]]


def case(script, **attributes):
    title, _, body = script.strip().partition("\n")
    name, _, fault = title.partition(": ")
    lines = [(line[0], line[2:].replace("\n  ", "\n")) for line in re.split(r"\n(?! )", body)]
    jobs = []
    for mark, text in lines[1:-1]:
        if mark in "BP":
            jobs.append([*text.split(": ", 1)])
        else:
            jobs[-1].append(text)
    trace = Trace(**attributes)
    (_planned if lines[1][0] == "P" else _delegated)(trace, lines[0][1], jobs, lines[-1][1])
    return Case(name, {tuple(fault.split())} if fault else set(), trace, body.replace("\n  ", "\n"))


def _delegated(trace, question, jobs, answer):
    with trace.agent("lead", question) as lead:
        for name, brief, *work in jobs:
            with lead.delegate(name, brief) as worker:
                _work(worker, *work)
        lead.say(answer)


def _planned(trace, question, jobs, answer):
    with trace.agent("lead", question) as lead:
        lead.say(json.dumps([{"agent": job[0], "task": job[1]} for job in jobs], ensure_ascii=False))
    for name, brief, *work in jobs:
        with trace.agent(name, brief) as worker:
            _work(worker, *work)
    with trace.agent("lead", question) as lead:
        lead.hear("\n\n".join(f"[{job[0]}] {job[-1]}" for job in jobs))
        lead.say(answer)


def _work(worker, *texts):
    for n, result in enumerate(texts[:-1]):
        worker.tool("look_up", {"page": "abcdef"[n]}, result)
    worker.say(texts[-1])
