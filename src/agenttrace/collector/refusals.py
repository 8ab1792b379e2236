"""Why a request was not taken, in the terms of both transports."""

from enum import Enum

from google.protobuf.any_pb2 import Any
from google.protobuf.duration_pb2 import Duration
from google.rpc import code_pb2
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

RETRY_SECONDS = 1
RETRY_INFO = RetryInfo(retry_delay=Duration(seconds=RETRY_SECONDS))


class Reason(Enum):
    BAD_DATA = 400, code_pb2.INVALID_ARGUMENT
    NO_TOKEN = 401, code_pb2.UNAUTHENTICATED
    FOREIGN = 403, code_pb2.PERMISSION_DENIED
    NO_ROUTE = 404, code_pb2.UNIMPLEMENTED
    WRONG_METHOD = 405, code_pb2.UNIMPLEMENTED
    TOO_SLOW = 408, code_pb2.DEADLINE_EXCEEDED
    TOO_LARGE = 413, code_pb2.RESOURCE_EXHAUSTED
    WRONG_TYPE = 415, code_pb2.INVALID_ARGUMENT
    # For pressure too. The protocol also allows 429, but older Python exporters drop the batch on it.
    TRY_LATER = 503, code_pb2.UNAVAILABLE

    def __init__(self, http_status: int, grpc_code: int) -> None:
        self.http_status = http_status
        self.grpc_code = grpc_code


class Refusal(Exception):
    def __init__(self, reason: Reason, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.headers = headers or {}
        self.status = Status(code=reason.grpc_code, message=message.encode(errors="replace"))
        if reason is Reason.TRY_LATER:
            self.headers["retry-after"] = str(RETRY_SECONDS)
            detail = Any()
            detail.Pack(RETRY_INFO)
            self.status.details.append(detail)
