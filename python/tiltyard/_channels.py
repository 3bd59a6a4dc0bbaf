"""The process's gRPC channels."""

from __future__ import annotations

import threading
from collections.abc import Generator
from typing import Any

import grpc

from tiltyard import service_pb2

_SERVICE = service_pb2.DESCRIPTOR.services_by_name["Coordinator"]
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    # gRPC would wait up to two minutes before it dials a restarted server.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Ping the server, so that one that has vanished is noticed.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # This package does its own retries and reads no statistics, and gRPC's machinery for both slows every call.
    ("grpc.enable_retries", 0),
    ("grpc.enable_channelz", 0),
]

#: A server's address, and the `tls` setting with which to connect to it.
Server = tuple[str, bool | bytes]


class CallError(grpc.RpcError):  # type: ignore[misc]
    """Made of a code and details, for a call that did not go straight through gRPC."""

    def code(self) -> grpc.StatusCode:
        return self.args[0]

    def details(self) -> str:
        return str(self.args[1])


class Channels:
    """Holds one channel for each server. All clients share it, so unpickling a client costs no handshake."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._methods: dict[Server, dict[str, Any]] = {}
        self.used = False

    def call(self, server: Server, method: str, request: Any, options: dict[str, Any]) -> Any:
        """Calls a method that has one request and one reply."""
        return self._methods_of(server)[method](request, **options)

    def stream(self, server: Server, method: str, request: Any, options: dict[str, Any]) -> Generator[Any, None, None]:
        """Calls a method that has many replies. `request` is a list if it also takes many."""
        call = self.call(server, method, iter(request) if isinstance(request, list) else request, options)
        try:
            yield from call
        finally:
            call.cancel()

    def _methods_of(self, server: Server) -> dict[str, Any]:
        if server not in self._methods:
            with self._lock:
                self.used = True
                if server not in self._methods:
                    self._methods[server] = _dial(*server)
        return self._methods[server]


def _dial(address: str, tls: bool | bytes) -> dict[str, Any]:
    # gRPC would take even this kind of local socket to an HTTP proxy.
    options = [*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", not address.startswith("unix-abstract:"))]
    if tls:
        credentials = grpc.ssl_channel_credentials(None if tls is True else tls)
        channel = grpc.secure_channel(address, credentials, options)
    else:
        channel = grpc.insecure_channel(address, options)
    streams = {"CommitStream": channel.stream_stream, "ReadFeed": channel.unary_stream}
    return {
        method.name: streams.get(method.name, channel.unary_unary)(
            f"/{_SERVICE.full_name}/{method.name}",
            getattr(service_pb2, method.input_type.name).SerializeToString,
            getattr(service_pb2, method.output_type.name).FromString,
        )
        for method in _SERVICE.methods
    }
