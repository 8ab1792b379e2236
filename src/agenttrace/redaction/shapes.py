"""What secrets and personal data look like.

Words such as "password" are everywhere in prompts, so nothing is matched by keyword alone. Every repetition
that can fail is bounded, which keeps matching linear.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

PERSONAL_KINDS = ("email", "phone", "card")
PLACEHOLDER = re.compile(rf"\[(?:secret|{'|'.join(PERSONAL_KINDS)}):[0-9a-f]{{12}}\]")

# In a repr, a URL or cut-off JSON, an escape sequence ends in a letter or digit but separates words.
_AFTER_ESCAPE = r"(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[0-9A-F]{2})"
_WORD_START = rf"(?:(?<![A-Za-z0-9\\])|{_AFTER_ESCAPE}|(?<=\\)(?![nrtu]))"
# Digits that continue an id, a path, a decimal or an amount are not a number of their own.
_NUMBER_START = (
    rf"(?:(?<![A-Za-z0-9_+$€£¥#\\])(?<![A-Za-z0-9][-/])(?<![0-9]\.)|(?<=[0-9])(?=[+(])|{_AFTER_ESCAPE})"
)
_NUMBER_END = r"(?![A-Za-z0-9_]|-[A-Za-z0-9]|\.[0-9])"


def _as_written(match: re.Match[str]) -> str | None:
    return match["value"]


@dataclass(frozen=True)
class Shape:
    kind: str
    body: str
    """Valid in both `re` and RE2. The group `value` is what gets replaced."""
    identify: Callable[[re.Match[str]], str | None] = _as_written
    """The spelling of the value that is hashed, or None for a look-alike."""
    before: str = _WORD_START
    after: str = ""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(f"{self.before}(?:{self.body}){self.after}", re.ASCII)


_ALWAYS_SECRET = (
    r"(?:api|access|secret|private|subscription|account|master)[-_ ]?key|pass(?:word|wd|phrase)"
    r"|(?:client|api|app|webhook|signing)[-_]?secret|;pwd"
    r"|(?:access|auth|api|bearer|bot|id|refresh|security|session)[-_]?token"
    r"|headers?\.(?:(?:proxy[-_])?authorization|(?:set[-_])?cookie)"
)
# These are ordinary words too: a prior authorization, a page token.
_CREDENTIALS = r"cred(?:entials?|s)"
_SEVERAL_SECRETS = rf"{_CREDENTIALS}|api[-_]?keys|passwords|secrets"
_SOMETIMES_SECRET = r"authorization|cookie|secret|token|api[-_]?keys|[?&]key|(?-i:_(?:KEY|PASS))"
SECRET_NAME = rf"(?i:{_ALWAYS_SECRET}|{_SOMETIMES_SECRET}|{_SEVERAL_SECRETS})"

_ALWAYS_SECRET_NAME = re.compile(rf"(?:{_ALWAYS_SECRET})$", re.IGNORECASE)
_SECRET_NAME = re.compile(rf"{SECRET_NAME}$")
_CREDENTIALS_NAME = re.compile(rf"{_CREDENTIALS}$", re.IGNORECASE)
# The key under which an object that stands for a secret holds it.
_HOLDER = r"(?i:_?(?:(?:string|secret|raw|plain|current|new|old)[-_]?)?value|plain[-_]?text)"
_HOLDER_KEYS = re.compile(rf"(?:\.{_HOLDER}){{1,3}}$")
INNER_KEY = r"\.[\w-]{1,40}"
_MEMBER_NAME = re.compile(rf"(?i:{_ALWAYS_SECRET}|{_SEVERAL_SECRETS}){INNER_KEY}$", re.ASCII)
_REFERENCE_NAME = re.compile(r"(?i:id|name|ref|arn|version|fingerprint|sha\d{0,3}|path|file|type)$")
_LOCATION = re.compile(r"://|^arn:|[/\\]credentials$|\.(?:json|ya?ml|toml|ini|env|txt|pem|p12)$")
_CURSOR = r"(?i:(?:page|next|continuation|pagination|sync|idempotency|resume)[-_]?token)"
_CURSOR_NAME = re.compile(f"{_CURSOR}$")
_STAND_IN = re.compile(r"(?i)[*x.•]*|none|null|true|false|string|redacted|[<\[{].*[>\]}]|\$\{?[A-Z_]+\}?")
_LONGEST_NAME = 40
_HEADER_NAME = re.compile(r"(?:authorization|cookie)$", re.IGNORECASE)
_TOKEN = r"[\w+/~-]{20,}=*"

# Digits in no telling format are a phone number only under a name that says so.
PHONE_NAME = r"(?:(?i:(?:phone|mobile|\btel|fax)(?:[ _]?number)?)|电话|手机(?:号)?)"
_PHONE_NAME = re.compile(f"{PHONE_NAME}$")
_BARE_PHONE = r"\d(?:[ -]?\d){8,11}"


def inner_name(outer: str, key: str) -> str:
    """The name by which to judge the value of `key`, in an object that is the value of `outer`."""
    inherits = _SECRET_NAME.search(_telling_part(outer)) and not _SECRET_NAME.search(_telling_part(key))
    return f"{outer}.{key}" if inherits and re.fullmatch(INNER_KEY, f".{key}", re.ASCII) else key


def is_credential(name: str, value: str) -> bool:
    """Whether a field of this name gives away that its whole value is a secret."""
    name = _telling_part(name)
    if not _SECRET_NAME.search(name):
        return bool(_MEMBER_NAME.search(name)) and not _REFERENCE_NAME.search(name) and _is_token(value)
    if _STAND_IN.fullmatch(value) or PLACEHOLDER.search(value):
        return False
    if _ALWAYS_SECRET_NAME.search(name):
        return True
    if _CREDENTIALS_NAME.search(name):
        return _is_login(value)
    if name.lower().endswith("secrets"):
        return _is_token(value)  # Most are lists of names.
    return len(value) >= 20 and " " not in value and _is_random(value) and not _CURSOR_NAME.search(name)


def follows_its_name(name: str, value: str) -> bool:
    """Whether this is a secret, where only coming after a name marks it. That takes a value like no word."""
    return bool(_ALWAYS_SECRET_NAME.search(name[-_LONGEST_NAME:])) and _is_token(value)


def _telling_part(name: str) -> str:
    """The end of a name, where `password.value` counts as `password`."""
    return _HOLDER_KEYS.sub("", name[-2 * _LONGEST_NAME :])


def _is_token(value: str) -> bool:
    signs = "[A-Za-z0-9]{16}", "[A-Za-z]", "[0-9]"
    return bool(re.fullmatch(_TOKEN, value, re.ASCII)) and all(re.search(sign, value) for sign in signs)


def _is_login(value: str) -> bool:
    """Credentials are also a person's degrees, a variable, a user's name or the file with the real ones."""
    if len(value) < 7 or re.search(r"[\s,]", value) or _LOCATION.search(value):
        return False
    if re.fullmatch(r"[\w.@/-]+", value):
        return _is_token(value)
    return _is_random(value) or re.match(r"[\w.@-]+:.{4}", value) is not None


def header_prefix(name: str) -> str:
    """For a field that is a header with credentials, how its line would begin."""
    return f"{match[0]}: " if (match := _HEADER_NAME.search(name[-_LONGEST_NAME:])) else ""


def named_phone(name: str, value: str) -> str | None:
    """The identity of a field's value, if its name shows it to be a phone number."""
    is_phone = _PHONE_NAME.search(name[-_LONGEST_NAME:]) and re.fullmatch(_BARE_PHONE, value)
    return _phone_identity(value) if is_phone else None


def _phone_identity(number: str) -> str:
    # The last ten digits are the same with and without a country code.
    return re.sub(r"\D", "", number)[-10:]


def _is_random(value: str) -> bool:
    """Whether it is unlike words or a reference number, however they are hyphenated."""
    mixed = all(re.search(kind, value) for kind in ("[a-z]", "[0-9]"))
    return mixed or re.search("[A-Za-z0-9]{20}", value) is not None


def _if_random(match: re.Match[str]) -> str | None:
    return match["value"] if _is_random(match["value"]) else None


def _private_key(match: re.Match[str]) -> str:
    return re.sub(r"\\++[nr]|[\s\\]", "", match["value"])


def _authorization(match: re.Match[str]) -> str | None:
    value = match["value"]
    is_certain = match["header"] and match["scheme"] in ("Bearer", "bearer", "Basic", "Token")
    return value if is_certain or (len(value) >= 16 and _is_random(value)) else None


def _cookies(match: re.Match[str]) -> str | None:
    return _if_random(match) if len(match["value"]) >= 20 else None


def _after_name(match: re.Match[str]) -> str | None:
    return match["value"] if follows_its_name(match["name"], match["value"]) else None


def _second_cell(match: re.Match[str]) -> str | None:
    # Further along a row, the next cell is another column's heading.
    before = match.string[max(match.start() - _LONGEST_NAME, 0) : match.start()]
    is_first = re.search(rf"{_TAB}[\w. -]*$", re.split(_NEW_LINE, before)[-1]) is None
    return _bare_field(match) if is_first and _is_random(match["value"]) else None


def _url_password(match: re.Match[str]) -> str | None:
    return None if _STAND_IN.fullmatch(match["value"]) else match["value"]


def _quoted_field(match: re.Match[str]) -> str | None:
    return match["value"] if is_credential(match["name"], match["value"]) else None


def _bare_field(match: re.Match[str]) -> str | None:
    # Without a digit it is more likely prose or code: "password: required", "api_key=settings.key".
    value = match["value"]
    return _quoted_field(match) if re.search("[0-9]|[A-Za-z]{20}", value) else None


def _email(match: re.Match[str]) -> str | None:
    address = match["value"].lower()
    is_lookalike = address.startswith("git@") or address.endswith((".png", ".jpg", ".svg", ".webp"))
    return None if is_lookalike else address


def _card(match: re.Match[str]) -> str | None:
    digits = re.sub(r"\D", "", match["value"])
    luhn = sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1]))
    return digits if luhn % 10 == 0 else None


def _phone(match: re.Match[str]) -> str | None:
    is_amount = re.fullmatch(r"\+\d+\.\d+|\+\d{1,3}(?: \d{3})* 000", match["value"])
    return None if is_amount else _phone_identity(match["value"])


_PREFIXED_KEYS = (
    r"sk-[\w-]{20,}",  # OpenAI, Anthropic, DeepSeek, OpenRouter, Langfuse
    r"(?:[sr]k_(?:live|test)|whsec|gsk|hf|r8|npm|gh[pousr])_[A-Za-z0-9]{20,}",
    r"(?:github_pat|lsv2_(?:pt|sk)|pcsk)_\w{20,}",
    r"(?:xai|pplx|tvly|nvapi|glpat|GOCSPX|xox[abeprs]|xapp)-[\w-]{20,}",
    r"pypi-AgE[\w-]{20,}",
    r"AIza[\w-]{35,}",
    r"ya29\.[\w-]{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"SG\.[\w-]{22}\.[\w-]{43,}",
)
_NAME = rf"(?P<name>{_CURSOR}|{SECRET_NAME})"
_TAB = r"(?:\t|\\{1,8}t)"
_NEW_LINE = r"(?:\r?\n|(?:\\{1,8}r)?\\{1,8}n)"
_BLANK = rf"(?: |{_TAB})"
_GAP, _SOME_GAP = rf"{_BLANK}{{0,16}}", rf"{_BLANK}{{1,16}}"
# As in JSON, YAML, code and Markdown: `"name": `, `["NAME"] = `, `name: str = `, `**Name:** `.
_ASSIGNED = rf"""\\{{0,7}}["']?\]?(?:\*\*|: str)?{_GAP}(?:=>|[:=](?:\*\*{_BLANK})?){_GAP}"""
# `name.value`, `name: {"type": "text", "value"`, `name=Secret(value`, or `value` on an indented line.
_WRAPPED = rf"(?:\.|{_ASSIGNED}(?:\{{[^{{}}]{{0,200}}?\b|\w{{1,40}}\(|{_NEW_LINE}{_SOME_GAP})){_HOLDER}"
_OPENING_QUOTE = r"""(?:b|SecretStr\()?\\{0,7}["']"""
_QUOTED_VALUE = _OPENING_QUOTE + r"""(?P<value>[^\s"'\\][^\n"'\\]{0,999})\\{0,7}["']"""
_BARE_VALUE = r"`?(?P<value>[\w!#$%*+./=?@^~-]{5,}[\w!#$%*+/=@^~-])"
# A look-alike uses up the text that it matched. In `Credentials: password: x` that is the name that matters,
# so fields in their plainest form are replaced first.
_PLAIN_FIELD = (
    rf"(?P<name>{_CURSOR}|(?i:{_ALWAYS_SECRET}|{_SOMETIMES_SECRET})){_ASSIGNED.replace(_BLANK, ' ')}"
)
_NEXT_IN_PAIR = rf"""\\{{0,7}}["'],{_GAP}"""
_SCHEME = r"(?i:basic|bearer|bot|token|(?:api-?)?key|negotiate|ntlm|ssws)"

SHAPES = (
    Shape(
        "secret",
        r"(?P<value>-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:\s|\\{1,8}[nr]){0,80}(?:(?:Proc-Type|DEK-Info): [\w,-]{1,80}|[A-Za-z0-9+/=]{16,}))+"
        r"(?:(?:[\sA-Za-z0-9+/=]|\\{1,8}[nr]){0,80}-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?)",
        _private_key,
        before="",
    ),
    Shape(
        "secret",
        r"(?P<value>eyJ[\w-]{8,1000}\.eyJ[\w-]{8,}\.[\w-]*)",
        before=rf"(?:(?<![\w-])|{_AFTER_ESCAPE})",
    ),
    Shape("secret", f"(?P<value>{'|'.join(_PREFIXED_KEYS)})", _if_random),
    Shape("secret", r"hooks\.slack\.com/services/(?P<value>[A-Za-z0-9/]{20,})"),
    Shape("secret", r"[?&](?:sig|(?:X-Amz-|X-Goog-)Signature)=(?P<value>[\w%+/=-]{20,})", before=""),
    Shape(
        "secret", r"""://[^\s:/@"'\\\[]{0,100}:(?P<value>[^\s/"'\\\[]{1,200})@""", _url_password, before=""
    ),
    Shape(
        "secret",
        rf"(?:(?P<header>(?i:authorization)(?:{_ASSIGNED}|{_NEXT_IN_PAIR})(?:{_OPENING_QUOTE})?)"
        rf"(?P<scheme>{_SCHEME})|[Bb]earer)"
        rf"(?:{_SOME_GAP}|%20)"
        r"(?P<value>[\w.~+/-]{5,}[\w~+/-]=*)",
        _authorization,
        before="",
    ),
    Shape(
        "secret",
        rf"(?i:cookie){_ASSIGNED}(?:{_OPENING_QUOTE})?"
        r"""(?P<value>[\w.-]{1,64}=[^\s;"'\\]*(?:; ?[\w.-]{1,64}=[^\s;"'\\]*)*)""",
        _cookies,
        before="",
    ),
    Shape(
        "secret",
        rf"{_BLANK}(?:-u|--user){_SOME_GAP}"
        r"""\\{0,7}["']?[\w.@-]{1,100}:(?P<value>[^\s"'\\\[]{8,})""",
        _if_random,
        before="",
    ),
    Shape("secret", f"{_PLAIN_FIELD}{_QUOTED_VALUE}", _quoted_field, before=""),
    Shape("secret", f"{_PLAIN_FIELD}{_BARE_VALUE}", _bare_field, before=""),
    Shape("secret", f"{_NAME}{_ASSIGNED}{_QUOTED_VALUE}", _quoted_field, before=""),
    Shape(
        "secret",
        rf"(?P<name>(?i:{_CREDENTIALS})){_ASSIGNED}"
        r"""(?P<value>[\w.@-]{1,100}:[^\s"'\\\[,;&]{4,})""",
        _quoted_field,
        before="",
    ),
    Shape("secret", f"{_NAME}{_ASSIGNED}{_BARE_VALUE}", _bare_field, before=""),
    Shape("secret", f"{_NAME}{_WRAPPED}{_ASSIGNED}{_QUOTED_VALUE}", _quoted_field, before=""),
    Shape("secret", f"{_NAME}{_WRAPPED}{_ASSIGNED}{_BARE_VALUE}", _bare_field, before=""),
    Shape(
        "secret",
        rf"(?P<name>(?i:{_ALWAYS_SECRET}|{_CREDENTIALS})){_TAB}{{1,4}}{_BARE_VALUE}",
        _second_cell,
        before="",
        after=rf"""(?={_NEW_LINE}|\\{{0,7}}["']|$)""",
    ),
    Shape(
        "secret",
        rf"(?P<name>(?i:{_ALWAYS_SECRET}))(?: is |{_SOME_GAP}|>|{_NEXT_IN_PAIR})(?:{_OPENING_QUOTE}|`)?"
        rf"(?P<value>{_TOKEN})",
        _after_name,
        before="",
    ),
    Shape(
        "email",
        r"(?P<value>[A-Za-z0-9][\w.%+-]{0,63}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24})\b",
        _email,
    ),
    Shape(
        "card",
        r"(?P<value>(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|35\d\d|6[0245]\d\d)(?:[ -]?\d{4}){3}"
        r"|3[47]\d\d[ -]?\d{6}[ -]?\d{5}|3[068]\d\d[ -]\d{6}[ -]\d{4})",
        _card,
        _NUMBER_START,
        _NUMBER_END,
    ),
    Shape(
        "phone",
        r"(?P<value>\+1(?:[ .()-]{0,2}\d){10}|\+[2-9](?:[ .()-]{0,2}\d){9,12}"
        r"|(?:1[ -])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d-\d{3}-|[2-9]\d\d\.\d{3}\.)\d{4}"
        r"|0[1-9]\d \d{3,4} \d{4}|0[1-9]\d\d \d{3} \d{3,4}|0[1-9]\d{3} \d{3} ?\d{3}|0[1-9](?: \d\d){4})",
        _phone,
        _NUMBER_START,
        _NUMBER_END,
    ),
    Shape(
        "phone",
        rf"""{PHONE_NAME}(?: is|：)?(?:[\\"':= \t]|\\t){{0,8}}(?P<value>{_BARE_PHONE})""",
        _phone,
        "",
        _NUMBER_END,
    ),
)
