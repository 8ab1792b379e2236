"""The policy, and its application to text and attribute values."""

import hmac
import json
import os
import re
import secrets
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from typing import Any, Self

from agenttrace.model.errors import AgentTraceError
from agenttrace.redaction.hints import Hints
from agenttrace.redaction.shapes import (
    INNER_KEY,
    PERSONAL_KINDS,
    PHONE_NAME,
    PLACEHOLDER,
    SECRET_NAME,
    SHAPES,
    Shape,
    follows_its_name,
    header_prefix,
    inner_name,
    is_credential,
    named_phone,
)
from agenttrace.redaction.structure import structural_name, structural_status, structural_value

KINDS_VARIABLE = "AGENTTRACE_REDACT"
KEY_VARIABLE = "AGENTTRACE_REDACT_KEY"
CONTENT_VARIABLE = "AGENTTRACE_CONTENT"

# With no key set, placeholders agree within this process, and nobody can test a guess against them.
_PROCESS_KEY = secrets.token_hex(32)

# Signs that only decoding can settle: a telling name that ends a protobuf key or a JSON string, and JSON
# escapes of ordinary characters or of the Chinese labels for a phone number.
_ENDS_KEY = rf'(?:{INNER_KEY})*(?:\x12|\\*"(?:\s|\\+[nrt])*[:,])'
_ESCAPES = r"\\u00[2-7]|\\/|(?i:\\u7535\\+u8bdd|\\u624b\\+u673a)"
# A placeholder is a word boundary, so it can uncover a value that was glued to the one it replaced.
_MOST_PASSES = 8
_JSON_SCALAR = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?|[-+.\deE]++|[{}]')
_SWITCH = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


class Redactor:
    """Replaces secrets, and the personal `kinds` asked for, with `[kind:hash]`."""

    def __init__(self, kinds: Iterable[str] = (), *, content: bool = True, key: str | None = None) -> None:
        kinds = kinds.split(",") if isinstance(kinds, str) else kinds
        self.kinds = frozenset(kind.strip().lower() for kind in kinds) - {""}
        if unknown := sorted(self.kinds.difference(PERSONAL_KINDS)):
            raise AgentTraceError(
                f"Cannot redact {', '.join(unknown)}: choose from {', '.join(PERSONAL_KINDS)}. "
                "Secrets are always redacted."
            )
        self.content = content
        self._key = os.fsencode(key or _PROCESS_KEY)
        self._shapes = [shape for shape in SHAPES if shape.kind == "secret" or shape.kind in self.kinds]
        names = f"(?:{SECRET_NAME}|{PHONE_NAME})" if "phone" in self.kinds else SECRET_NAME
        patterns = *(shape.body for shape in self._shapes), names + _ENDS_KEY, _ESCAPES
        self._hints = Hints(patterns, have_keywords=not self.kinds)

    @classmethod
    def from_env(cls, kinds: Iterable[str] | None = None, *, content: bool | None = None) -> Self:
        """The deployment's policy. An argument that is given overrides its variable."""
        if content is None:
            switch = os.environ.get(CONTENT_VARIABLE, "").strip().lower() or "true"
            if switch not in _SWITCH:
                raise AgentTraceError(f"{CONTENT_VARIABLE} must be true or false, not {switch!r}.")
            content = _SWITCH[switch]
        if kinds is None:
            kinds = os.environ.get(KINDS_VARIABLE, "")
        return cls(kinds, content=content, key=os.environ.get(KEY_VARIABLE))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.kinds, self.content, os.fsdecode(self._key))

    def may_change(self, payload: bytes) -> bool:
        """False if redaction is sure to leave this UTF-8 text or serialised protobuf as it is."""
        return not self.content or self._hints.any_in_bulk(payload)

    def text(self, text: str) -> str:
        """Redact text. JSON stays valid, and keeps its layout."""
        hints = self._hints.which(text.encode(errors="replace"))
        if not hints:
            return text
        if text.lstrip().startswith(("{", "[", '"')):
            try:
                json.loads(text, parse_int=str)
                return self._json(text)
            except (ValueError, RecursionError):
                pass
        shapes = [shape for index, shape in enumerate(self._shapes) if index in hints]
        for _ in range(_MOST_PASSES):
            before = text
            for shape in shapes:
                text = shape.pattern.sub(partial(self._replace, shape), text)
            if text == before:
                break
        return text

    def field(self, name: str, value: str) -> str:
        """Redact a value whose name may show that all of it is a secret."""
        redacted = self.text(value)
        # Of a password with a known key inside it, the rest is secret too. A header keeps its scheme.
        is_partly_replaced = not PLACEHOLDER.fullmatch(redacted) and not header_prefix(name)
        if is_credential(name, value if is_partly_replaced else redacted):
            return self._placeholder("secret", value)
        if (prefix := header_prefix(name)) and re.match(r"\w", value):
            return self.text(prefix + redacted).removeprefix(prefix)
        if "phone" in self.kinds and (number := named_phone(name, redacted)):
            return self._placeholder("phone", number)
        return redacted

    def attributes(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        """Redact the attributes of a span, event, link or resource."""
        if not self.content:
            kept = ((key, structural_value(key, value)) for key, value in attributes.items())
            attributes = {key: value for key, value in kept if value is not None}
        return {self.text(key): self._value(key, value) for key, value in attributes.items()}

    def name(self, name: str) -> str:
        """Redact the name of a span or event."""
        return self.text(name if self.content else structural_name(name))

    def status(self, message: str) -> str:
        """Redact a span's error message."""
        return self.text(message if self.content else structural_status(message))

    def binary(self, value: bytes) -> bytes:
        """Redact whatever text there is among bytes."""
        return self.text(value.decode("latin-1")).encode("latin-1", errors="backslashreplace")

    def _value(self, name: str, value: Any) -> Any:
        if isinstance(value, str):
            return self.field(name, value)
        if isinstance(value, bytes):
            return self.binary(value)
        if isinstance(value, list | tuple):
            return [self._value(name, item) for item in value]
        if isinstance(value, Mapping):
            return {self.text(key): self._value(inner_name(name, key), item) for key, item in value.items()}
        return value

    def _json(self, text: str) -> str:
        """Redact each scalar as decoded, so that its placeholder is the one that it has outside JSON."""
        name = previous = ""
        outer_names = [""]

        def scalar(match: re.Match[str]) -> str:
            nonlocal name, previous
            if match[0] == "{":
                outer_names.append(name)
            if match[0] in "{}":
                name, previous = "" if match[0] == "{" else outer_names.pop(), ""
                return match[0]
            value = json.loads(match["string"]) if match["string"] else match[0]
            if match["colon"]:
                name, redacted = inner_name(outer_names[-1], value), self.text(value)
                previous = previous if value == "value" else ""
            elif match["string"] or value.isdigit():
                # Headers and arguments come as ["name", "…"] and {"name": "name", "value": "…"} too.
                is_pair = follows_its_name(previous, value) or header_prefix(previous) == f"{previous}: "
                redacted = self.field(name, self.field(previous, value) if is_pair else value)
                previous = value
            else:
                return match[0]
            if redacted == value:
                return match[0]
            return json.dumps(redacted, ensure_ascii=match[0].isascii()) + (match["colon"] or "")

        return _JSON_SCALAR.sub(scalar, text)

    def _replace(self, shape: Shape, match: re.Match[str]) -> str:
        identity = shape.identify(match)
        if identity is None:
            return match[0]
        start, end = (position - match.start() for position in match.span("value"))
        return match[0][:start] + self._placeholder(shape.kind, identity) + match[0][end:]

    def _placeholder(self, kind: str, identity: str) -> str:
        digest = hmac.digest(self._key, identity.encode(errors="surrogatepass"), "sha256")
        return f"[{kind}:{digest[:6].hex()}]"


@lru_cache(maxsize=8)
def _rebuilt(kinds: frozenset[str], content: bool, key: str) -> Redactor:
    return Redactor(kinds, content=content, key=key)
