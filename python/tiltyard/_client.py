"""The entry point."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from tiltyard import service_pb2
from tiltyard._connection import Connection
from tiltyard._leases import milliseconds
from tiltyard._outcomes import Conflict
from tiltyard._private_servers import server_of
from tiltyard._secrets import bare_token, plain_pem
from tiltyard._table import Table
from tiltyard._table_base import Settings

if TYPE_CHECKING:
    import pyarrow as pa

_SERVER = re.compile(r"[^/]+:\d+|(dns|unix|unix-abstract):.+")
#: A URL of another kind, or what looks like a server's address with its port missing or mistyped.
_MISTAKE = re.compile(r"\s*|\w+://.*|[^/]*:.*|localhost|\d+(\.\d+){3}", re.DOTALL)


class Client:
    """A client of one server.

    It is safe on any thread, and connects when first used. It and its tables can be pickled and forked.

    `tls` is True to trust the system's authorities, or the PEM of those to trust. `timeout` is the
    seconds for which a call goes on trying. `storage_options` are this worker's own, for pylance,
    and are never sent. `root` is where this worker sees the server's root, if that is elsewhere.
    With `send_rows`, small writes go to the server as rows. Otherwise pylance stages them all.
    A job that keeps conflicting may make the table's other writes wait, for `max_pause` seconds at most.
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
        max_pause: float = 30,
    ) -> None:
        if not 0 < timeout <= 1e8:
            raise ValueError(f"the timeout must be a positive number of seconds, not {timeout}")
        if milliseconds(max_pause) > 600_000:
            raise ValueError(f"max_pause can be 600 seconds at most, not {max_pause}")
        self._connection = Connection(address, token and bare_token(token), plain_pem(tls), timeout)
        self._settings = Settings(dict(storage_options or {}), send_rows, max_pause)
        self._root = root

    def table(self, name: str) -> Table:
        """`name` is a folder under the server's root, such as "events.lance". It need not exist yet."""
        uri = None if self._root is None else f"{self._root.rstrip('/')}/{name}"
        return Table(self._connection, name, uri, self._settings)

    def tables(self) -> list[str]:
        """The names of the tables under the server's root, in order."""
        return list(self._connection.ask("ListTables", service_pb2.ListTablesRequest()).tables)

    def create_table(
        self, name: str, schema: pa.Schema, *, stable_row_ids: bool = False, exist_ok: bool = False
    ) -> Table:
        """Makes an empty table, with upkeep on. It raises `Conflict` if there is one, unless `exist_ok`."""
        import pyarrow as pa

        if not isinstance(schema, pa.Schema) or not schema.names:
            raise TypeError("give the table's columns as a pyarrow schema")
        table = self.table(name)
        maker = Table(self._connection, name, table._uri, replace(self._settings, sends_rows=True))
        if not table.snapshot().version:
            with suppress(Conflict):
                maker.append(schema.empty_table(), stable_row_ids=stable_row_ids, expect_version=0)
                return table
        if exist_ok:
            return table
        raise Conflict(f"the table {name} exists already")

    def drop_table(self, name: str) -> None:
        """Removes a table for good, with its versions, files and log. It raises `Invalid` if there is none.

        The request is never sent twice, since a second one could drop a table that was made again
        meanwhile. After a lost reply or a failure midway it raises `UnknownOutcome`: the table is then
        whole or gone. Call again to finish, unless someone may have made a new one of that name.
        """
        self._connection.ask_once("DropTable", service_pb2.DropTableRequest(table=name))


def connect(target: str | os.PathLike[str] = "127.0.0.1:7447", **options: Any) -> Client:
    """A client that sends small writes as rows. `options` are those of `Client`.

    Given `HOST:PORT`, it calls that server. Given a folder, which is made if need be, or an `s3://` prefix, it
    starts a private server for the tables there. That serves this user's processes until this one ends.
    """
    options = {"send_rows": True} | options
    if isinstance(target, str) and _SERVER.fullmatch(target):
        return Client(target, **options)
    if options.get("token") or options.get("tls"):
        raise ValueError(f"a token and TLS are for a server's HOST:PORT, and {target!r} is none")
    client = Client(**options)
    server = server_of(_root_of(target), client._settings.storage_options)
    client._connection = replace(
        client._connection, address=server.address, owner=server.owner, commit_socket=server.commit_socket
    )
    return client


def _root_of(target: str | os.PathLike[str]) -> str:
    if isinstance(target, str):
        if target.startswith("s3://"):
            return target.rstrip("/")
        if target.startswith("file://"):
            target = unquote(urlsplit(target).path)
        elif _MISTAKE.fullmatch(target):
            raise ValueError(f"give a folder, an s3:// prefix or a server's HOST:PORT, not {target!r}")
    folder = Path(target).expanduser().resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)
