"""An object store on loopback: MinIO behind a proxy that adds a round trip."""

import os
import secrets
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

ROUND_TRIP_MS = 20
START_TIMEOUT_S = 60


@dataclass(frozen=True)
class Bucket:
    uri: str
    settings: dict[str, str]


@contextmanager
def reserved_port() -> Iterator[int]:
    """The system gives it to nobody else meanwhile, but a server that asks for it by number may listen on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextmanager
def background(command: Sequence[str | Path], settings: dict[str, str]) -> Iterator[None]:
    with subprocess.Popen(
        command, env=os.environ | settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.kill()


def await_health(endpoint: str) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + START_TIMEOUT_S
    while time.monotonic() < deadline:
        try:
            direct.open(f"{endpoint}/minio/health/cluster", timeout=5).close()
            return
        except OSError:
            time.sleep(0.1)
    raise RuntimeError("MinIO did not start")


@contextmanager
def distant_bucket(folder: Path, peers: Path, proxy: Path) -> Iterator[Bucket]:
    # To MinIO on one drive, a folder is a bucket.
    (folder / "bench").mkdir(parents=True)
    user, password = "benchmark", secrets.token_hex(16)
    settings = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password}
    with ExitStack() as stack:
        port, console_port, proxy_port = (stack.enter_context(reserved_port()) for _ in range(3))
        server: list[str | Path] = [peers / "minio/bin/minio", "server", folder]
        server += ["--address", f"127.0.0.1:{port}", "--console-address", f"127.0.0.1:{console_port}"]
        stack.enter_context(background(server, settings))
        stack.enter_context(background([proxy, str(proxy_port), str(port), str(ROUND_TRIP_MS)], {}))
        endpoint = f"http://127.0.0.1:{proxy_port}"
        await_health(endpoint)
        yield Bucket(
            "s3://bench",
            {
                "aws_endpoint": endpoint,
                "aws_region": "us-east-1",
                "aws_access_key_id": user,
                "aws_secret_access_key": password,
                "allow_http": "true",
            },
        )
