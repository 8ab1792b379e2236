"""JSON text to Python values."""

import json
import re
from typing import Any

import msgspec

_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_json(data: bytes | str) -> Any:
    """Parse JSON as programs really write it, or raise ValueError.

    NaN and Infinity are accepted. Half of a surrogate pair, left where a JavaScript SDK cut a string,
    becomes U+FFFD.
    """
    try:
        try:
            return msgspec.json.decode(data)
        except ValueError:
            return _whole_characters(json.loads(data))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _whole_characters(value: Any) -> Any:
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [_whole_characters(item) for item in value]
    if isinstance(value, dict):
        return {_whole_characters(key): _whole_characters(item) for key, item in value.items()}
    return value
