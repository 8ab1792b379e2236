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
        except ValueError as error:
            if "trailing characters" in str(error):
                raise
            return whole_characters(json.loads(data))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def whole_characters(value: Any) -> Any:
    """The value with U+FFFD for each lone surrogate, which could not be written out again."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [whole_characters(item) for item in value]
    if isinstance(value, dict):
        return {whole_characters(key): whole_characters(item) for key, item in value.items()}
    return value
