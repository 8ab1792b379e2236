"""Receive OTLP over HTTP and gRPC, and answer only once it is stored."""

from agenttrace.collector.listen import Listen
from agenttrace.collector.server import Collector, private_collector

__all__ = ["Collector", "Listen", "private_collector"]
