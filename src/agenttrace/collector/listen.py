"""Where a collector listens, and on what terms."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path

from agenttrace.collector.access import is_loopback
from agenttrace.model.errors import AgentTraceError


@dataclass(frozen=True)
class Listen:
    """A port of 0 is any free one."""

    host: str = "127.0.0.1"
    port: int = 0
    grpc_port: int | None = None
    token: str | None = field(default=None, repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    max_request_bytes: int = 64 * 2**20

    def __post_init__(self) -> None:
        if not self.token and not is_loopback(self.host):
            raise AgentTraceError(
                f"--host {self.host!r} is not loopback, so it needs a token: set AGENTTRACE_TOKEN"
            )
        if self.token and not all("!" <= character <= "~" for character in self.token):
            raise AgentTraceError("the token must be ASCII with no spaces or line breaks, to fit in a header")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise AgentTraceError("TLS needs both --tls-cert and --tls-key")
        if self.tls_cert:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
                    self.tls_cert, self.tls_key, password=""
                )
            except OSError as error:
                raise AgentTraceError(
                    f"{self.tls_cert} and {self.tls_key} are not a PEM certificate and its plain key: {error}"
                ) from error

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    def url(self, port: int) -> str:
        return f"{'https' if self.tls_cert else 'http'}://{self.address(port)}"
