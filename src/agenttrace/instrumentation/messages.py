"""Messages and their parts, as the GenAI conventions spell them."""

from typing import Any

Json = dict[str, Any]


def message(role: str, parts: list[Json]) -> Json:
    return {"role": role, "parts": parts}


def text(content: str) -> Json:
    return {"type": "text", "content": content}


def reasoning(content: str) -> Json:
    return {"type": "reasoning", "content": content}


def tool_call(call_id: str | None, name: str | None, arguments: object) -> Json:
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}


def tool_response(call_id: str | None, response: object) -> Json:
    return {"type": "tool_call_response", "id": call_id, "response": response}


def server_tool_call(call_id: str | None, name: str | None, details: object) -> Json:
    """A tool that the provider ran itself, such as its web search."""
    return {"type": "server_tool_call", "id": call_id, "name": name, "server_tool_call": details}


def attachment(kind: str) -> Json:
    """An image, a sound or a file. That it was there is recorded, and its bytes are not."""
    modality = next((name for name in ("image", "audio", "video") if name in kind), "document")
    return {"type": "blob", "modality": modality, "content": ""}


def tool_definition(name: str | None, description: str | None, parameters: object) -> Json:
    return {"type": "function", "name": name, "description": description, "parameters": parameters}


def response_of(parts: list[Json]) -> object:
    """What a tool returned: plain text where that is all there is."""
    if all(part["type"] == "text" for part in parts):
        return "\n".join(part["content"] for part in parts)
    return parts
