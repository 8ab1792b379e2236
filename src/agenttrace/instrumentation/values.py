"""Turns the host's values into attribute text, without consuming or changing them."""

import json
from typing import Any

import msgspec


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return str.__str__(value)
    try:
        if hasattr(type(value), "model_dump"):
            return value.model_dump(exclude_none=True, warnings=False)
        if hasattr(type(value), "tolist"):
            return value.tolist()
        # A default repr holds an address, which would make equal calls look different.
        if any("__repr__" in vars(base) for base in type(value).__mro__[:-1]):
            return repr(value)
    except Exception:
        pass
    return f"<{type(value).__name__}>"


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


def as_json(value: object) -> str:
    try:
        return _encode(value).decode()
    except Exception:
        pass
    try:
        # Unlike msgspec, this copes with lone surrogates.
        return json.dumps(value, default=_plain)
    except Exception:
        return json.dumps(_plain(value), default=str)


def _as_words(data: bytes | bytearray) -> str:
    """JSON would hold base64, in which neither redaction nor the audit can see anything."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return f"<{len(data):,} bytes>"


def as_text(value: object) -> str:
    """A string as it is, and anything else as JSON."""
    if not isinstance(value, str):
        return _as_words(value) if isinstance(value, bytes | bytearray) else as_json(value)
    return value if value.isascii() else value.encode(errors="replace").decode()
