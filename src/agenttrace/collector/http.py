"""OTLP over HTTP, the health route and the pages, as one ASGI application."""

import asyncio
import io
import logging
from collections.abc import Callable

from google.protobuf import json_format
from google.protobuf.message import Message
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from agenttrace.collector.access import check_origin, check_token
from agenttrace.collector.decoding import ENCODINGS, SERVICES, Payload, Service, too_large
from agenttrace.collector.intake import Intake
from agenttrace.collector.refusals import Reason, Refusal

HEALTH_PATH = "/healthz"
_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_SERVICE_AT = {service.path: service for service in SERVICES}
_BODY_SECONDS = 60

_log = logging.getLogger("agenttrace.collector")


class HttpApp:
    def __init__(self, intake: Intake, token: str | None, pages: ASGIApp | None) -> None:
        self._intake = intake
        self._token = token
        self._pages = pages

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            answer = await self._route(request)
        except ClientDisconnect:
            return
        except Refusal as refusal:
            if request.method == "POST":
                _log.warning("refused a request to %.80r: %r", scope["path"], str(refusal))
                answer = _encoded(request, refusal.status, refusal.reason.http_status, refusal.headers)
            else:
                answer = PlainTextResponse(f"{refusal}\n", refusal.reason.http_status, refusal.headers)
        await answer(scope, receive, send)

    async def _route(self, request: Request) -> ASGIApp:
        path, reading = request.scope["path"], request.method in ("GET", "HEAD")
        check_origin(request.headers, self._token)
        if reading and path == HEALTH_PATH:
            if not self._intake.healthy:
                raise Refusal(Reason.TRY_LATER, "the store cannot be written")
            return PlainTextResponse("ok\n")
        check_token(request.headers.get("authorization", ""), self._token, browser=reading)
        if service := _SERVICE_AT.get(path):
            if request.method != "POST":
                raise Refusal(Reason.WRONG_METHOD, f"{path} takes only POST", {"allow": "POST"})
            return _encoded(request, await self._export(service, request))
        if reading and self._pages:
            return self._pages
        raise Refusal(Reason.NO_ROUTE, f"this collector takes OTLP only at {' and '.join(_SERVICE_AT)}")

    async def _export(self, service: Service, request: Request) -> Message:
        # A page on another origin can send neither of these types without asking first, and is then refused.
        if (media_type := _media_type(request)) not in (_PROTOBUF, _JSON):
            raise Refusal(Reason.WRONG_TYPE, f"the Content-Type must be {_PROTOBUF} or {_JSON}")
        encoding = request.headers.get("content-encoding", "").lower() or "identity"
        if encoding not in ENCODINGS:
            raise Refusal(Reason.WRONG_TYPE, f"the Content-Encoding must be one of {', '.join(ENCODINGS)}")
        with self._intake.admit() as hold:
            body = await self._body(request, hold)
            return await self._intake.export(Payload(service, body, media_type == _JSON, encoding), hold)

    async def _body(self, request: Request, hold: Callable[[int], None]) -> bytes:
        limit = self._intake.max_request_bytes
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large(limit)
        body = io.BytesIO()
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for chunk in request.stream():
                    if body.tell() + len(chunk) > limit:
                        raise too_large(limit)
                    hold(len(chunk))
                    body.write(chunk)
        except TimeoutError:
            raise Refusal(Reason.TOO_SLOW, f"the body did not arrive within {_BODY_SECONDS} s") from None
        return body.getvalue()


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _encoded(
    request: Request, message: Message, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    if _media_type(request) == _PROTOBUF:
        return Response(message.SerializeToString(), status, headers, _PROTOBUF)
    return Response(json_format.MessageToJson(message, indent=None), status, headers, _JSON)
