"""Who may write spans and read pages."""

import base64
import hmac
import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from agenttrace.collector.refusals import Reason, Refusal


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_origin(headers: Mapping[str, str], token: str | None) -> None:
    """Keep out the pages of other sites, which a user's browser lets reach loopback."""
    host = headers.get("host", "")
    # A site can point its own name at 127.0.0.1 and so become the same origin. It cannot know the token.
    if not token and not is_loopback(_name_of(host)):
        raise Refusal(Reason.FOREIGN, "without a token, this collector answers only to localhost")
    origin = headers.get("origin")
    embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and (
        headers.get("sec-fetch-dest") != "document"
    )
    if embedded or origin not in (None, f"http://{host}", f"https://{host}"):
        raise Refusal(Reason.FOREIGN, "requests from pages on other origins are refused")


def check_token(authorization: str, token: str | None, browser: bool = False) -> None:
    """A browser gives the token as a password, and then repeats it unasked. So that form only reads."""
    if not token:
        return
    scheme, _, credentials = authorization.partition(" ")
    offered = b""
    if scheme.lower() == "bearer":
        offered = credentials.strip().encode()
    elif scheme.lower() == "basic" and browser:
        offered = _password_in(credentials)
    if not hmac.compare_digest(offered, token.encode()):
        if browser:
            challenge, advice = 'Basic realm="agenttrace"', "sign in with any name, and the token as password"
        else:
            challenge, advice = "Bearer", "send the collector's token as 'Authorization: Bearer TOKEN'"
        raise Refusal(Reason.NO_TOKEN, advice, {"www-authenticate": challenge})


def _name_of(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _password_in(credentials: str) -> bytes:
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""
