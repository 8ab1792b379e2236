"""Names the shape of a team from its flow graph."""

import networkx as nx

from agenttrace.ingest.roles import share_one_job
from agenttrace.model.run import Run, Shape


def shape_of(run: Run) -> Shape:
    if len(run.agents) < 2 and not run.handoffs:
        return "single"
    role = {name: agent.role for name, agent in run.agents.items()}
    passed = {(h.sender.agent, h.receiver.agent) for h in run.handoffs}
    planners = {name for name in role if role[name] == "planner"}
    replies = {(h.sender.agent, h.receiver.agent) for h in run.handoffs if h.kind == "reply"}
    is_crowd = run.is_transcript and len(role) > 3
    if any(role[receiver] == "reviewer" for _, receiver in replies) and not is_crowd:
        return "review loop"
    reports_back = any(receiver in planners and (receiver, sender) in passed for sender, receiver in replies)
    if reports_back and not (run.is_transcript and any(planners.isdisjoint(edge) for edge in passed)):
        return "orchestrator"

    peers = [t for t in run.turns if role[t.agent] not in ("planner", "aggregator", "judge", "reviewer")]
    among = set(peers)
    read_peers = any(h.sender in among and h.receiver in among for h in run.handoffs)
    if len(peers) > 1 and not read_peers:
        return "ensemble" if peers[0].brief and share_one_job(peers) else "parallel"
    graph: nx.DiGraph[str] = nx.DiGraph(edge for edge in passed if edge[0] != edge[1])
    if nx.is_directed_acyclic_graph(graph):
        return "sequential"
    return "debate" if {"judge", "aggregator"} & set(role.values()) else "group chat"
