"""Rebuilds runs from raw telemetry."""

import re
from collections import defaultdict
from itertools import takewhile

from agenttrace.ingest.calls import count_calls_once
from agenttrace.ingest.conversation import read_conversations
from agenttrace.ingest.dialects import DIALECTS
from agenttrace.ingest.failures import error_of, origins
from agenttrace.ingest.flow import find_handoffs
from agenttrace.ingest.messages import MessageReader
from agenttrace.ingest.nodes import Node
from agenttrace.ingest.roles import infer_roles
from agenttrace.ingest.shapes import shape_of
from agenttrace.ingest.traces import spans_by_run
from agenttrace.ingest.transcripts import transcript_run
from agenttrace.ingest.tree import build_tree
from agenttrace.ingest.turns import Team, build_team
from agenttrace.ingest.values import count, number, word
from agenttrace.model import attributes as ours
from agenttrace.model.run import Agent, Failure, Run, Turn
from agenttrace.model.spans import Span, Telemetry, Transcript
from agenttrace.model.steps import ModelCall, ToolCall
from agenttrace.settings import Settings

RunInput = list[Span] | Transcript

_DEFAULT_WORKFLOWS = {"Agent workflow", "LangGraph", "invoke_graph", "invoke_swarm"}
_LABELS = {ours.TASK_ID, ours.VARIANT, ours.GOLD, ours.SCORE, ours.THINKING_BUDGET}
# A sampler's threshold in the trace state. Zero keeps every trace.
_SAMPLED = re.compile(r"\bot=[^,]*\bth:0*[1-9a-f]")


def build_runs(telemetry: Telemetry, settings: Settings) -> list[Run]:
    runs = (build_run(each, settings) for each in run_inputs(telemetry, settings))
    return sorted((run for run in runs if run), key=lambda run: (run.start_ns, run.id))


def run_inputs(telemetry: Telemetry, settings: Settings) -> list[RunInput]:
    return [*spans_by_run(telemetry, settings.run_key), *telemetry.transcripts]


def build_run(source: RunInput, settings: Settings) -> Run | None:
    """None for spans with no model call, tool call or agent invocation."""
    run = transcript_run(source) if isinstance(source, Transcript) else _traced_run(source)
    if run is None or not run.turns:
        return None
    for name, role in settings.roles.items():
        if agent := run.agents.get(name):
            agent.role, agent.role_declared = role, True
    infer_roles(run)
    run.shape = shape_of(run)
    if not run.is_transcript:
        _set_answer(run)
    return run


def _traced_run(spans: list[Span]) -> Run | None:
    tree = build_tree(spans)
    nodes, reader = tree.nodes, MessageReader()
    for node in nodes:
        node.error = error_of(node.span)
        for read in DIALECTS:
            read(node, reader)
    count_calls_once(nodes)
    workflow = _workflow(nodes)
    team = build_team(nodes, workflow)
    if not team.turns:
        return None
    read_conversations(team)
    run = Run(
        id=nodes[0].span.trace_id,
        source=nodes[0].span.source,
        trace_ids=list(dict.fromkeys(node.span.trace_id for node in nodes)),
        workflow=workflow,
        start_ns=min(node.start_ns for node in nodes),
        end_ns=max(node.end_ns for node in nodes),
        span_count=len(nodes),
        complete=tree.complete,
        sampled=any(span.trace_state and _SAMPLED.search(span.trace_state) for span in spans),
        turns=team.turns,
        question=_question(nodes[0], team),
        answer=nodes[0].reply if nodes[0].kind == "workflow" else "",
        notes=[*tree.notes, *dict.fromkeys(node.note for node in nodes if node.note)],
    )
    _set_steps(run)
    _set_agents(run, team)
    _set_labels(run, nodes)
    run.failures = [_failure(run, team, origin, top) for origin, top in origins(nodes)]
    run.handoffs = find_handoffs(run, team, nodes)
    return run


def _workflow(nodes: list[Node]) -> str:
    """The run's own name for itself, else its first agent's, else its service's."""
    for node in nodes:
        name = node.agent if node.kind in ("agent", "model", "tool") else None
        if node.kind == "workflow":
            stated = word(node.span.attributes, "gen_ai.workflow.name", "traceloop.workflow.name")
            name = stated or node.span.name.removeprefix("invoke_workflow ")
        if name and name not in _DEFAULT_WORKFLOWS:
            return name
    root = nodes[0]
    service = word(root.span.resource, "service.name") or "unknown_service"
    if not service.startswith("unknown_service"):
        return service
    return "agent" if root.kind in ("model", "tool") else root.span.name


def _set_steps(run: Run) -> None:
    for turn in run.turns:
        for step in turn.steps:
            step.turn = turn.index
    run.steps = sorted((step for turn in run.turns for step in turn.steps), key=lambda step: step.start_ns)
    for index, step in enumerate(run.steps):
        step.index = step.number = index
    run.model_calls = [step for step in run.steps if isinstance(step, ModelCall)]
    run.tool_calls = [step for step in run.steps if isinstance(step, ToolCall)]


def _set_agents(run: Run, team: Team) -> None:
    for turn in run.turns:
        agent = run.agents.setdefault(turn.agent, Agent(turn.agent))
        if role := team.scope_of[turn].role:
            agent.role, agent.role_declared = role, True
        for call in team.conversation(turn):
            if not agent.instructions and call.inputs and call.inputs[0].role == "system":
                agent.instructions = call.inputs[0].text
        if team.scope_of[turn].node.agent is None:
            agent.may_be_several |= _holds_several_conversations(team.conversation(turn))


def _holds_several_conversations(calls: list[ModelCall]) -> bool:
    """One agent's instructions may change as it goes, but its task stays."""
    openings = {
        tuple(call.inputs[:2]) for call in calls if call.inputs[1:2] and call.inputs[0].role == "system"
    }
    return all(len(set(messages)) > 1 for messages in zip(*openings, strict=True)) and bool(openings)


def _set_labels(run: Run, nodes: list[Node]) -> None:
    for node in nodes:
        values, resource = node.span.attributes, node.span.resource
        if "service.version" in resource and (version := word(resource, "service.version")):
            service = run.versions.setdefault(word(resource, "service.name") or "", {})
            service.setdefault(version, node.span.span_id)
        if _LABELS.isdisjoint(values) and _LABELS.isdisjoint(resource):
            continue
        run.task_id = run.task_id or word(values, ours.TASK_ID) or word(resource, ours.TASK_ID)
        run.variant = run.variant or word(values, ours.VARIANT) or word(resource, ours.VARIANT)
        if run.gold is None and ours.GOLD in values:
            run.gold = str(values[ours.GOLD])
        if run.score is None:
            run.score = number(values.get(ours.SCORE))
        if run.thinking_budget is None and (
            node.kind == "workflow" or (node.kind != "model" and not node.depth)
        ):
            run.thinking_budget = count(values, ours.THINKING_BUDGET)


def _failure(run: Run, team: Team, origin: Node, top: Node) -> Failure:
    turn = team.turn_of.get(origin)
    went_on = bool(run.steps) and run.steps[-1].start_ns >= top.end_ns > top.start_ns
    ended_it = top.parent is None or (top.kind == "model" and top.end_ns >= run.turns[0].end_ns)
    return Failure(
        origin.span.span_id, turn.agent if turn else None, origin.error or "", fatal=ended_it and not went_on
    )


def _question(root: Node, team: Team) -> str:
    if root.kind == "workflow" and root.brief and not root.brief.startswith(("{", "[")):
        return root.brief
    # Whoever picks the first speaker may have only a system prompt.
    return next(filter(None, (_asked_of(turn, team) for turn in team.turns[:2])), "")


def _asked_of(turn: Turn, team: Team) -> str:
    """What the user asked last. An agent span may give it without the framework's wording around it."""
    stated = team.scope_of[turn].node.brief
    if stated and stated in turn.brief:
        return stated
    prompt = next((call.inputs for call in team.conversation(turn)), ())
    latest = [m.text for m in takewhile(lambda message: message.role == "user", reversed(prompt))]
    return "\n\n".join(reversed(latest)) or turn.brief


def _set_answer(run: Run) -> None:
    """The last reply, unless it only passes a verdict on another."""
    turns = [turn for turn in run.turns if turn.reply_step or turn.reply]
    turns.sort(key=lambda turn: turn.reply_step.end_ns if turn.reply_step else turn.end_ns)
    read: dict[Turn, list[str]] = defaultdict(list)
    for handoff in run.handoffs:
        if handoff.kind == "reply":
            read[handoff.receiver].append(run.agents[handoff.sender.agent].role)
    for turn in reversed(turns):
        role = run.agents[turn.agent].role
        grades = role == "judge" and (len(read[turn]) == 1 or "aggregator" in read[turn])
        if turn is turns[0] or not (role == "reviewer" or grades):
            # Where the last call's output was not recorded, the workflow's span may have it.
            run.answer, run.answer_step = turn.reply or run.answer, turn.reply_step
            return
