"""OTLP over gRPC."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import grpc

from agenttrace.collector.access import check_token
from agenttrace.collector.decoding import SERVICES, Payload, Service
from agenttrace.collector.intake import Intake
from agenttrace.collector.listen import Listen
from agenttrace.collector.refusals import RETRY_INFO, Reason, Refusal
from agenttrace.model.errors import AgentTraceError

_CODES = {code.value[0]: code for code in grpc.StatusCode}

_log = logging.getLogger("agenttrace.collector")


@asynccontextmanager
async def serving_grpc(intake: Intake, listen: Listen, grace_seconds: float) -> AsyncIterator[int]:
    """Gives the port."""
    handlers = [
        grpc.method_handlers_generic_handler(
            service.grpc_name,
            {"Export": grpc.stream_unary_rpc_method_handler(_export_method(service, intake, listen.token))},
        )
        for service in SERVICES
    ]
    # Left on, a second collector would silently share the port and take half of the traffic.
    options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", intake.max_request_bytes)]
    server = grpc.aio.server(handlers=handlers, options=options)
    address = listen.address(listen.grpc_port or 0)
    try:
        if listen.tls_cert and listen.tls_key:
            pair = listen.tls_key.read_bytes(), listen.tls_cert.read_bytes()
            port = server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        else:
            port = server.add_insecure_port(address)
    except RuntimeError as error:
        raise AgentTraceError(
            f"cannot listen on {address}. Choose another --grpc-port, or --no-grpc."
        ) from error
    await server.start()
    try:
        yield port
    finally:
        await server.stop(grace_seconds)


def _export_method(
    service: Service, intake: Intake, token: str | None
) -> Callable[[AsyncIterator[bytes], grpc.aio.ServicerContext[bytes, bytes]], Awaitable[bytes]]:
    """On the wire it is a unary call. Taken as a stream, it can be refused before its message is received."""

    async def export(
        messages: AsyncIterator[bytes], context: grpc.aio.ServicerContext[bytes, bytes]
    ) -> bytes:
        metadata = dict(iter(context.invocation_metadata() or ()))
        try:
            check_token(str(metadata.get("authorization", "")), token)
            with intake.admit() as hold:
                hold(0)
                body = await anext(messages, None)
                if body is None:
                    raise Refusal(Reason.BAD_DATA, "the call has no message, or one that is too large")
                hold(len(body))
                return (await intake.export(Payload(service, body), hold)).SerializeToString()
        except Refusal as refusal:
            _log.warning("refused a gRPC request: %r", str(refusal))
            trailers = [("grpc-status-details-bin", refusal.status.SerializeToString())]
            if refusal.reason is Reason.TRY_LATER:
                # Where Python's exporter looks for it.
                trailers.append(("google.rpc.retryinfo-bin", RETRY_INFO.SerializeToString()))
            await context.abort(_CODES[refusal.reason.grpc_code], str(refusal), tuple(trailers))

    return export
