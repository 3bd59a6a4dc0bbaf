"""The entry point."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tiltyard import service_pb2
from tiltyard._connection import Connection
from tiltyard._secrets import bare_token, plain_pem
from tiltyard._table import Table


class Client:
    """A client of one server.

    It is safe on any thread, and connects when first used. It and its tables can be pickled and forked.

    `tls` is True to trust the system's authorities, or the PEM of those to trust. `timeout` is the
    seconds for which a call goes on trying. `storage_options` are this worker's own, for pylance,
    and are never sent. `root` is where this worker sees the server's root, if that is elsewhere.
    With `send_rows`, small writes go to the server as rows. Otherwise pylance stages them all.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:7447",
        *,
        token: str | None = None,
        tls: bool | bytes = False,
        timeout: float = 60,
        storage_options: Mapping[str, str] | None = None,
        root: str | None = None,
        send_rows: bool = False,
    ) -> None:
        if not 0 < timeout <= 1e8:
            raise ValueError(f"the timeout must be a positive number of seconds, not {timeout}")
        self._connection = Connection(address, token and bare_token(token), plain_pem(tls), timeout)
        self._storage_options = dict(storage_options or {})
        self._root = root
        self._send_rows = send_rows

    def table(self, name: str) -> Table:
        """`name` is a folder under the server's root, such as "events.lance". It need not exist yet."""
        uri = None if self._root is None else f"{self._root.rstrip('/')}/{name}"
        return Table(self._connection, name, uri, self._storage_options, self._send_rows)

    def drop_table(self, name: str) -> None:
        """Removes a table for good, with its versions, files and log. It raises `Invalid` if there is none.

        The request is never sent twice, since a second one could drop a table that was made again
        meanwhile. After a lost reply or a failure midway it raises `UnknownOutcome`: the table is then
        whole or gone. Call again to finish, unless someone may have made a new one of that name.
        """
        self._connection.ask_once("DropTable", service_pb2.DropTableRequest(table=name))


def connect(target: str = "127.0.0.1:7447", **options: Any) -> Client:
    """A client of the server at `HOST:PORT`, which sends small writes as rows. `options` are those of `Client`."""
    if "/" in target or not target.rpartition(":")[2].isdigit():
        raise ValueError(f"give the HOST:PORT of `tiltyard serve`, not {target!r}")
    return Client(target, **{"send_rows": True} | options)
