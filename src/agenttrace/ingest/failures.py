"""Tells real errors from control flow, and finds the span where each began."""

from collections.abc import Iterator
from heapq import nlargest

from agenttrace.ingest.nodes import Node
from agenttrace.ingest.values import word
from agenttrace.model.findings import excerpt
from agenttrace.model.spans import Span

# Frameworks raise these to hand over, finish, pause for a person, close a stream or drop unwanted work.
_CONTROL_FLOW = {
    "AgentInterrupt",
    "ApprovalRequired",
    "CallDeferred",
    "CancelledError",
    "ContinueAsNewError",
    "FinalAnswerException",
    "GeneratorExit",
    "GraphBubbleUp",
    "GraphInterrupt",
    "HumanFeedbackPending",
    "InterruptException",
    "NodeInterrupt",
    "NodeInterruptedError",
    "ParentCommand",
    "StopAgentRun",
    "StopAsyncIteration",
    "StopIteration",
    "WaitingForEvent",
    "WorkflowCancelledByUser",
    "WorkflowDone",
    "WorkflowSuspension",
}
_CONTROL_FLOW_MESSAGES = ("Command(", "(Interrupt(", "[Interrupt(")
_COMPARED_CHARS = 60


def error_of(span: Span) -> str | None:
    if not span.failed and not span.attributes.get("error.type"):
        return None
    exception = next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
    kind = word(exception, "exception.type") or word(span.attributes, "error.type") or ""
    message = span.status_message or word(exception, "exception.message") or ""
    opening = message.partition(":")[0].partition("(")[0].strip()
    named = (kind.rpartition(".")[2], opening.rpartition(".")[2])
    if _CONTROL_FLOW.intersection(named) or message.startswith(_CONTROL_FLOW_MESSAGES):
        return None
    message = message if named[0] in message else f"{named[0]}: {message}".rstrip(": ")
    return excerpt(message, limit=2000) or "error"


def origins(nodes: list[Node]) -> Iterator[tuple[Node, Node]]:
    """Each span where an error began, with the highest span that the error reached."""
    rising: dict[Node, list[Node]] = {}
    reached: dict[Node, Node] = {}
    for node in reversed(nodes):
        below = rising.pop(node, [])
        if node.error:
            latest = nlargest(2, node.children, key=lambda child: child.start_ns)
            below = [origin for origin in below if _caused(reached[origin], node, latest)] or [node]
            reached |= dict.fromkeys(below, node)
        if node.parent and below:
            rising.setdefault(node.parent, []).extend(below)
    return reversed(reached.items())


def _caused(below: Node, above: Node, latest_children: list[Node]) -> bool:
    """Whether `above` failed with the same error, or did nothing more after `below` failed."""
    inner, outer = below.error or "", above.error or ""
    if inner.partition(": ")[2][:_COMPARED_CHARS] in outer and ": " in inner:
        return True
    return inner[:_COMPARED_CHARS] in outer or all(
        child is below or child.start_ns < below.end_ns for child in latest_children
    )
