"""Row writes through `connect`, the service's streams, and `tiltyard write`."""

from __future__ import annotations

import datetime
import decimal
import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import lance
import pyarrow as pa
import pyarrow.feather
import pytest
from compare.minio import distant_bucket

import tiltyard
from harness import (
    METRICS,
    MIB,
    PATIENCE_S,
    PEERS,
    PROGRAM,
    PROJECT,
    Server,
    assert_sound,
    commit_method,
    contents,
    entries,
    rows,
)
from tiltyard._input import to_ipc
from tiltyard.service_pb2 import CommitRequest, Outcome, RowWrite


def connect(server: Server, name: str = "t.lance") -> tiltyard.Table:
    return tiltyard.connect(server.address, timeout=PATIENCE_S).table(name)


def counts(receipt: tiltyard.Receipt) -> tuple[int, int, int]:
    return receipt.inserted, receipt.updated, receipt.deleted


def went_as_rows(table: tiltyard.Table) -> list[bool]:
    return [entry.steps[0].HasField("row_write") for entry in entries(table)]


def request(key: str, kind: RowWrite.Kind, data: pa.Table | bytes, on: list[str] | None = None) -> CommitRequest:
    made = CommitRequest(table="t.lance", key=key)
    made.transactions.add(rows=RowWrite(kind=kind, arrow_ipc=data if isinstance(data, bytes) else to_ipc(data), key=on))
    return made


def test_a_table_lives_on_rows(serve: Any) -> None:
    server = serve(METRICS)
    table = connect(server)
    assert counts(table.upsert(rows(range(5)), "id", stable_row_ids=True)) == (5, 0, 0)
    assert counts(table.append({"id": [5]})) == (1, 0, 0)
    first = table.upsert([{"id": 4, "value": 1}, {"value": 2, "id": 6}], "id", key="job")
    assert counts(first) == (1, 1, 0)
    assert counts(pickle.loads(pickle.dumps(table)).delete_keys({"id": [0, 5, 99]})) == (0, 0, 2)
    assert counts(table.delete_keys({"id": []})) == (0, 0, 0)

    again = table.upsert(rows([1], 9), "id", key="job")
    assert (again.duplicate, again.offset, counts(again)) == (True, first.offset, counts(first))
    assert contents(table) == [(1, 0), (2, 0), (3, 0), (4, 1), (6, 2)]
    assert table.snapshot().stable_row_ids and table.dataset().data_storage_version == "2.1"
    assert [entry.operation for entry in entries(table)] == ["Overwrite", "Append", "Update", "Delete", "Delete"]
    found = table.find(key="job")
    assert found and found.removed_rows() == [4]
    write = found.steps[0].row_write
    assert (write.kind, write.inserted, write.updated, write.first_row, write.rows_written) == (1, 1, 1, 2 << 32, 2)
    assert server.metrics()['tiltyard_key_index_bytes{table="t.lance"}'] > 0
    assert_sound(table)


def test_many_threads_upsert_on_s3_beside_staged_work(serve: Any, tmp_path: Path) -> None:
    with distant_bucket(tmp_path / "minio", PEERS, PROJECT / "benchmarks/peers/delay_proxy.mjs") as bucket:
        options = [f"--storage-option={key}={value}" for key, value in bucket.settings.items()]
        server = serve(*options, root=f"{bucket.uri}/tables")
        staging = server.table(storage_options=bucket.settings)
        staging.append(rows(range(20_000)))
        table = server.table(send_rows=True)

        def write(worker: int) -> list[tuple[int, int, int]]:
            values = [worker * 10 + call for call in range(1, 5)]
            return [(table.upsert(rows([value % 3, -1], value), "id").offset, value % 3, value) for value in values]

        with ThreadPoolExecutor(8) as pool:
            calls = pool.map(write, range(8))
            staging.upsert(rows([7, 20_000], 5), "id")
            staging.compact()
            writes = sorted(call for own in calls for call in own)
        expected = dict.fromkeys(range(20_000), 0) | {7: 5, 20_000: 5, -1: writes[-1][2]}
        assert contents(staging) == sorted((expected | {key: value for _, key, value in writes}).items())
        assert server.stop() == 0


def test_data_is_cast_only_within_its_kind(server: Server, root: Path) -> None:
    schema = pa.schema(
        [
            pa.field("id", pa.uint64(), nullable=False),
            ("small", pa.int8()),
            ("half", pa.float16()),
            ("vector", pa.list_(pa.float32(), 2)),
            ("price", pa.decimal128(10, 2)),
            ("at", pa.timestamp("ms")),
            ("tag", pa.large_string()),
            ("point", pa.struct([("x", pa.int16()), ("y", pa.list_(pa.float32()))])),
        ]
    )
    lance.write_dataset(schema.empty_table(), root / "t.lance", data_storage_version="2.1")
    table = connect(server)
    row = {
        "id": 2**63 + 1,
        "small": 3,
        "half": float("inf"),
        "vector": [1.0, 2],
        "price": decimal.Decimal("1.5"),
        "at": datetime.datetime(2026, 1, 2, 3, 4, 5),
        "tag": None,
        "point": {"y": [], "x": 1},
    }
    table.append([{"id": 1}, row])
    table.append({"id": [2], "tag": pa.array(["a"]).dictionary_encode()})
    table.append({"id": [3], "tag": pa.array(["b"], pa.string_view())})
    for data, message in [
        ({"id": [4], "small": [300]}, '"small" is int64 in the rows, but int8'),
        ({"id": [4.5]}, '"id" is double in the rows'),
        ({"id": ["4"]}, '"id" is string in the rows'),
        ({"id": [4, None]}, 'column "id", row 1: a null'),
        ({"id": [4], "vector": [[1.0]]}, '"vector" is list<item: double> in the rows'),
        ({"id": [4], "point": [{"x": 1, "y": [], "z": 2}]}, 'no column "point.z"'),
        ({"id": [4], "vector": [[1e39, 1]]}, '"vector" is list<item: double> in the rows'),
        ({"id": [4], "point": [{"x": 1, "y": [1e300]}]}, '"point" is struct.*too large'),
        ({"id": [4], "half": [70000.0]}, '"half" is double in the rows'),
        ({"id": [4], "half": [2049]}, '"half" is int64 in the rows'),
        ({"id": [4], "Small": [1]}, 'no column "Small"'),
        ({"small": [1]}, 'lack column "id"'),
    ]:
        with pytest.raises(tiltyard.Invalid, match=message):
            table.append(data)
    blank = dict.fromkeys(schema.names)
    found = table.dataset().to_table().to_pylist()
    assert found == [blank | {"id": 1}, row, blank | {"id": 2, "tag": "a"}, blank | {"id": 3, "tag": "b"}]
    assert all(went_as_rows(table))


def test_python_values_that_pyarrow_would_misread_are_refused(server: Server) -> None:
    table = connect(server)
    noon = datetime.datetime(2026, 1, 2, 12)
    table.append({"id": ["a", "b"], "at": [noon] * 2, "list": [[1], [2]]})
    for write, message in [
        (lambda: table.delete_keys({"id": "ab"}), 'column "id" must be a list'),
        (lambda: table.append({"at": [noon, noon.replace(tzinfo=datetime.timezone.utc)]}), 'column "at" mixes'),
        (lambda: table.append([{"at": {"x": [noon.date()]}}, {"at": {"x": [noon]}}]), 'column "at" mixes'),
    ]:
        with pytest.raises(ValueError, match=message):
            write()  # type: ignore[no-untyped-call]
    views = pa.array([[1], [2, 3], [4]], pa.list_view(pa.int64())).filter([True, False, True])
    with pytest.raises(ValueError, match="another kind of value"):
        table.append({"list": views})
    assert table.snapshot().version == 1
    assert counts(table.upsert([], "id")) == counts(table.delete_keys([])) == (0, 0, 0)


def test_no_table_is_made_that_lance_could_not_use(server: Server) -> None:
    table = connect(server)
    for data, message in [
        ({"a`b": [1]}, "Lance allows no column to be named"),
        ({"a": [{"b\0c": 1}]}, "Lance allows no column to be named"),
        ([{"id": 1, "value": None}], 'column "value" has no type'),
    ]:
        with pytest.raises(tiltyard.Invalid, match=message):
            table.append(data)
    stored_apart = pa.schema([pa.field("a", pa.large_binary(), metadata={"lance-schema:storage-class": "blob"})])
    with grpc.insecure_channel(server.address) as channel:
        assert commit_method(channel)(request("job", RowWrite.INSERT, stored_apart.empty_table())).unsupported
    assert table.snapshot().version == 0


def test_rows_that_are_staged_take_the_tables_exact_types(server: Server, root: Path) -> None:
    strict = pa.field("item", pa.int8(), nullable=False)
    schema = pa.schema(
        [pa.field("id", pa.int32(), nullable=False), ("list", pa.large_list(strict)), ("pair", pa.struct([strict]))]
    )
    row = {"id": 1, "list": [1], "pair": {"item": 1}}
    lance.write_dataset(pa.Table.from_pylist([row], schema), root / "t.lance")
    table = connect(server)
    table.upsert({"id": [1], "list": [[2]]}, "id")
    table.upsert(pa.Table.from_pylist([row | {"pair": {"item": 3}}], schema).drop_columns("list"), "id")
    assert table.dataset().to_table().to_pylist() == [{"id": 1, "list": [2], "pair": {"item": 3}}]
    assert went_as_rows(table) == [False, False]


def test_the_write_that_made_a_table_is_not_applied_again_after_a_gap(server: Server, root: Path) -> None:
    first = request("job", RowWrite.INSERT, rows([1]))
    with grpc.insecure_channel(server.address) as channel:
        assert commit_method(channel)(first).status == Outcome.COMMITTED
    server.stop()
    shutil.rmtree(root / "t.lance/_tiltyard/log")
    lance.write_dataset(rows([2]), root / "t.lance", mode="append").cleanup_old_versions(datetime.timedelta(0))
    server.start()
    with grpc.insecure_channel(server.address) as channel:
        assert commit_method(channel)(first, wait_for_ready=True).status == Outcome.UNKNOWN
    assert contents(server.table()) == [(1, 0), (2, 0)]


def test_what_is_unsupported_is_staged_under_the_same_key(serve: Any) -> None:
    server = serve("--max-key-index-mib=0")
    table = connect(server)
    table.append(rows(range(10)))
    assert counts(table.upsert(rows([9, 10], 1), "id", key="job")) == (1, 1, 0)
    assert table.upsert(rows([11], 1), "id", key="job").duplicate
    assert counts(table.delete_keys({"id": [0, 1, 50]})) == (0, 0, 2)
    assert counts(table.append(rows(range(100, 100 + MIB + 1)))) == (MIB + 1, 0, 0)
    assert counts(table.delete("id >= 100")) == (0, 0, MIB + 1)
    assert contents(table) == [(i, int(i >= 9)) for i in range(2, 11)]
    assert went_as_rows(table) == [True, False, False, False, False]

    kinds = connect(server, "dictionary.lance")
    for _ in range(2):
        kinds.append({"kind": pa.array(["a", "b"]).dictionary_encode()})
    assert kinds.dataset().to_table()["kind"].to_pylist() == ["a", "b"] * 2


def test_bad_keys_are_refused_and_never_staged(server: Server) -> None:
    table = connect(server)
    table.append({"id": [1], "score": [0.5]})
    for data, on, message in [
        ({"id": [2, None], "score": [0.0, 0.0]}, "id", 'column "id", row 1: a key cannot be null'),
        ({"id": [2, 3, 2], "score": [0.0] * 3}, "id", 'column "id", row 2: the key of row 0 comes twice'),
        ({"id": [2], "score": [0.5]}, "score", '"score" is double, but a key'),
        ({"id": [2], "score": [0.5]}, "other", 'lack the key column "other"'),
        ({"id": [2], "score": [0.5]}, [], "at least one column"),
    ]:
        with pytest.raises(tiltyard.Invalid, match=message):
            table.upsert(data, on)
    assert table.snapshot().version == 1


def test_a_handle_follows_its_table_through_a_drop(server: Server) -> None:
    table = connect(server)
    for i in range(3):
        table.append(rows([i]))
    server.client().drop_table("t.lance")
    connect(server).append({"id": pa.array([7], pa.int32()), "value": [0]})
    table.upsert({"id": [7], "value": [1]}, "id")
    assert contents(table) == [(7, 1)]


def test_rows_need_no_pylance(server: Server) -> None:
    script = """
import sys; sys.modules["lance"] = None
import tiltyard
table = tiltyard.connect(sys.argv[1]).table("t.lance")
table.upsert({"id": [1, 2], "value": [0, 0]}, "id")
try:
    table.upsert({"id": [1]}, "id")
except tiltyard.Unsupported as refusal:
    print(table.delete_keys({"id": [1]}).deleted, refusal)
"""
    output = subprocess.check_output([sys.executable, "-c", script, server.address], text=True)
    assert output.startswith("1 the rows leave out a column") and "pylance" in output


def test_a_stream_applies_rows_in_order_and_a_bad_request_fails_alone(server: Server, table: tiltyard.Table) -> None:
    bad_text = pa.Array.from_buffers(pa.string(), 2, pa.array([b"ok", b"\xff"]).buffers())
    requests = [request(f"u{value}", RowWrite.UPSERT, rows([3, 20], value), ["id"]) for value in range(1, 40)]
    requests[10] = request("text", RowWrite.INSERT, pa.table({"id": [1, 2], "text": bad_text}))
    requests[20] = request("cut", RowWrite.INSERT, to_ipc(rows([1]))[:-20])
    requests.append(request("d", RowWrite.DELETE_KEYS, rows([20]).select(["id"])))
    results = table._connection.submit_all(requests)
    assert 'column "text", row 1: the text is not UTF-8' in str(results.pop(10))
    assert "cut short" in str(results.pop(19))
    assert [counts(result) for result in results] == [(1, 1, 0)] + [(0, 2, 0)] * 36 + [(0, 0, 1)]  # type: ignore[arg-type]
    assert contents(table) == [(i, 39 if i == 3 else 0) for i in range(10)]

    with grpc.insecure_channel(server.address) as channel:
        both = request("both", RowWrite.INSERT, rows([1]))
        both.transactions[0].transaction.append.SetInParent()
        assert "both rows and an operation" in commit_method(channel)(both).message
        assert "uuid must be" in commit_method(channel)(request("", RowWrite.INSERT, rows([1]))).message


@pytest.mark.usefixtures("exact_memory")
def test_rows_that_inflate_count_against_the_servers_memory(serve: Any) -> None:
    server = serve("--max-request-memory=64")
    zeros = pa.table({"blank": pa.array([bytes(MIB)] * 4)})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, zeros.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as stream:
        stream.write_table(zeros)
    bomb = request("bomb", RowWrite.INSERT, sink.getvalue().to_pybytes())
    bomb.transactions.extend([bomb.transactions[0]] * 1000)
    with grpc.insecure_channel(server.address) as channel:
        outcome = commit_method(channel)(bomb)
    assert outcome.status == Outcome.INVALID and "--max-request-memory" in outcome.message
    assert outcome.unsupported
    assert server.peak_mib() < 200
    assert connect(server).append(pa.concat_tables([zeros] * 3)).inserted == 12


def write(*arguments: str | Path, stdin: bytes = b"") -> dict[str, Any]:
    run = subprocess.run([PROGRAM, "write", "--json", *arguments], input=stdin, capture_output=True)
    receipt: dict[str, Any] = json.loads(run.stdout)
    assert run.returncode == (receipt["status"] != "committed"), run.stderr
    return receipt


def test_the_command_takes_streams_and_files_as_people_save_them(tmp_path: Path) -> None:
    path, file = tmp_path / "t.lance", tmp_path / "rows.arrow"
    data = pa.table({"id": range(100), "a,b": [f"text {i}" for i in range(100)]})
    first = write("--id", "job", path, "-", stdin=to_ipc(data))
    assert (first["version"], first["inserted"], first["updated"], first["deleted"]) == (1, 100, 0, 0)

    # The same values are a duplicate however they are held, and other values are refused.
    same = data.select([1, 0]).cast(pa.schema([("a,b", pa.large_string()), ("id", pa.int64())]))
    for compression in ("uncompressed", "lz4", "zstd"):
        pyarrow.feather.write_feather(same, file, compression=compression, chunksize=33)
        assert write("--id", "job", path, file) == first | {"duplicate": True}
    assert "other content" in write("--id", "job", path, "-", stdin=to_ipc(data.slice(1)))["message"]

    assert write("--upsert-on", "id", path, "-", stdin=to_ipc(data.slice(90)))["updated"] == 10
    assert write("--delete-keys", path, "-", stdin=to_ipc(data.select([1]).slice(5)))["deleted"] == 95
    assert lance.dataset(path).to_table().equals(data.slice(0, 5))
    log = subprocess.check_output([PROGRAM, "log", "--json", path]).splitlines()
    assert [json.loads(line)["deleted"] for line in log] == [0, 0, 95]

    for stdin, message in [
        (b"", "it is empty"),
        (b"id,name\n1,x\n", "not Arrow IPC"),
        (b"PAR1" + bytes(40), "Parquet"),
        (to_ipc(data) * 2, "follow the end"),
        (to_ipc(pa.table({"id": pa.array([1]).dictionary_encode()})), '"id": unsupported: a dictionary'),
    ]:
        assert message in write(path, "-", stdin=stdin)["message"]
    assert "No such file" in write(path, tmp_path / "missing")["message"]
    assert 'key column ""' in write("--upsert-on", "", path, file)["message"]
    assert "no table" in write("--delete-keys", tmp_path / "none.lance", file)["message"]
