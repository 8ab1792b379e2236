"""AutoGen. A group chat's manager calls its model from a runtime span, with no agent span around it."""

import re

from agenttrace.ingest.messages import MessageReader
from agenttrace.ingest.nodes import Node
from agenttrace.ingest.values import word

_TEAM_ID = re.compile(r"_[0-9a-f]{8}-[0-9a-f-]{27}$")


def read(node: Node, reader: MessageReader) -> None:
    if node.kind == "model" and node.parent and node.parent.span.name.startswith("autogen process "):
        recipient = word(node.parent.span.attributes, "recipient_agent_type")
        node.agent = node.agent or (recipient and _TEAM_ID.sub("", recipient))
