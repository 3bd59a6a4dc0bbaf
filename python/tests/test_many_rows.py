"""Many rows travel as bitmaps and whole fragments, both to the server and from it."""

from __future__ import annotations

import pickle
import random
import uuid
from typing import Any

import grpc
import lance
import numpy as np
import pyarrow as pa
import pytest
from lance.fragment import write_fragments

import tiltyard
from harness import Server, assert_sound, commit_method, contents, entries, ids_in, request_for, rows
from tiltyard import Staged, _roaring, service_pb2
from tiltyard._bitmaps import bitmaps_of
from tiltyard._staging import Stager

Op = lance.LanceOperation
FRAGMENT_ROWS = 100_000


def large_table(server: Server, stable_row_ids: bool = False) -> tiltyard.Table:
    """At version 1, with three fragments."""
    data, uri = rows(range(3 * FRAGMENT_ROWS)), f"{server.root}/t.lance"
    lance.write_dataset(data, uri, max_rows_per_file=FRAGMENT_ROWS, enable_stable_row_ids=stable_row_ids)
    return server.table()


def deletion(affected_rows: Any, name: str = "") -> Staged:
    return Staged(lance.Transaction(1, Op.Delete([], [], ""), name), affected_rows=affected_rows)


@pytest.mark.parametrize("stable_row_ids", [False, True])
def test_a_large_delete_is_a_small_request(server: Server, stable_row_ids: bool) -> None:
    table = large_table(server, stable_row_ids)
    table.delete("id = 7")
    where = "id < 150000 OR (id >= 200000 AND id % 3 = 0)"
    request = request_for(Stager(table.snapshot(), table._settings).delete(where))
    assert request.transactions[0].transaction.deletion.deleted_fragment_ids == [0]
    assert request.ByteSize() < 20_000

    table.delete(where)
    assert ids_in(table) == [key for key in range(150_000, 300_000) if key < 200_000 or key % 3]
    assert_sound(table)
    table.delete("TRUE")
    assert (table.snapshot().fragment_count, table.dataset().count_rows()) == (0, 0)


def test_a_fragment_that_keeps_one_row_is_not_deleted_whole(server: Server) -> None:
    table = large_table(server)
    table.delete("id = 7")
    table.delete("id != 8")
    assert ids_in(table) == [8]


def test_an_update_takes_a_column_of_addresses(server: Server) -> None:
    table = large_table(server)
    dataset = table.dataset()
    found = dataset.to_table(["id"], filter="id % 2 = 1", with_row_address=True)
    moved = write_fragments(rows(found["id"].to_pylist(), 1), dataset)
    table.commit(Staged(Op.Update(new_fragments=moved), 1, affected_rows=found["_rowaddr"]))
    assert contents(table) == [(key, key % 2) for key in range(3 * FRAGMENT_ROWS)]


@pytest.mark.parametrize("count", [5, 90_000])
def test_the_same_rows_in_another_form_are_a_duplicate(server: Server, count: int) -> None:
    table, name = large_table(server), str(uuid.uuid4())
    by_address = request_for(deletion([], name))
    by_address.transactions[0].affected_rows.extend(range(count))
    with grpc.insecure_channel(server.address) as channel:
        assert commit_method(channel)(by_address).status == service_pb2.Outcome.COMMITTED
    forms = [range(count), iter(range(count)), np.arange(count)[::-1], pa.array(range(count))]
    for form in [*forms, {0: _roaring.encode(range(count))}]:
        assert table.commit(deletion(form, name)).duplicate
    with pytest.raises(tiltyard.Invalid, match="with other content"):
        table.commit(deletion({0: _roaring.encode(range(count + 1))}, name))


def test_bad_rows_are_named(table: tiltyard.Table) -> None:
    with pytest.raises(tiltyard.Invalid, match="affected_bitmaps: fragment 0: bad Roaring bitmap: it is cut short"):
        table.commit(deletion({0: _roaring.encode([1, 2])[:-1]}))
    with pytest.raises(tiltyard.Invalid, match="no row 0:10"):
        table.commit(deletion(range(5000)))
    with pytest.raises(ValueError, match="holds a null"):
        table.commit(deletion([None, *range(5000)]))
    with pytest.raises(ValueError, match="truncated"):
        table.commit(deletion(np.arange(5000) / 2))
    assert table.snapshot().version == 1


@pytest.mark.parametrize("form", [list, np.array, pa.array])
@pytest.mark.parametrize("count", [10, 5000])
def test_a_mask_is_not_taken_for_addresses(table: tiltyard.Table, form: Any, count: int) -> None:
    with pytest.raises(TypeError, match="bool"):
        table.commit(deletion(form([row == 7 for row in range(count)])))
    assert table.snapshot().version == 1


def test_a_server_that_ignores_bitmaps_refuses_the_request(server: Server, table: tiltyard.Table) -> None:
    request = request_for(deletion({0: _roaring.encode([1])}, "name"))
    request.transactions[0].ClearField("affected_bitmaps")
    with grpc.insecure_channel(server.address) as channel:
        assert commit_method(channel)(request).status == service_pb2.Outcome.INVALID


def test_the_log_gives_many_rows_as_bitmaps_only_if_asked(server: Server) -> None:
    table = large_table(server)
    table.delete("id >= 50000 AND id < 200000", key="purge")
    expected = [*range(50_000, FRAGMENT_ROWS), *range(1 << 32, (1 << 32) + FRAGMENT_ROWS)]
    entry = table.find(key="purge")
    assert entry
    assert entries(table) == [entry] == [pickle.loads(pickle.dumps(entry))]
    assert [(fragment, len(bitmap) < 50) for fragment, bitmap in entry.removed_bitmaps()] == [(0, True), (1, True)]
    assert entry.removed_rows() == expected
    assert entry.steps[0].removed_rows[0].offsets == expected[:50_000]

    listed = table._connection.ask("Find", service_pb2.FindRequest(table=table.name, key="purge"))
    assert [(len(part.offsets), part.bitmap) for part in listed.entry.steps[0].removed_rows] == [
        (50_000, b""),
        (FRAGMENT_ROWS, b""),
    ]


def test_a_billion_rows_are_not_listed(server: Server) -> None:
    dataset = lance.write_dataset(rows([0]), f"{server.root}/t.lance")
    (hollow,) = write_fragments(rows([1]), dataset)
    hollow.physical_rows = 10**9
    lance.LanceDataset.commit(dataset, Op.Append([hollow]), read_version=1)
    table = server.table()
    table.commit(Op.Delete([], [1], ""), 2, key="purge")
    entry = table.find(key="purge")
    assert entry
    assert [_roaring.size_of(bitmap) for _, bitmap in entry.removed_bitmaps()] == [10**9]
    with pytest.raises(tiltyard.Invalid, match="removed 1000000000 rows"):
        table._connection.ask("Find", service_pb2.FindRequest(table=table.name, key="purge"))


def test_addresses_in_any_order_and_shape_survive_packing() -> None:
    draw = random.Random(1)
    offsets = {
        0: [65_535],
        1: draw.sample(range(300_000), 5000),
        2: draw.sample(range(100_000), 50_000),
        3: [*range(4096), *range(65_536, 400_000), *range(2**32 - 10, 2**32)],
        4: [*range(0, 2 * 4096, 2), *range(65_536, 65_536 + 2 * 4097, 2)],
    }
    addresses = [fragment << 32 | offset for fragment in offsets for offset in offsets[fragment]]
    draw.shuffle(addresses)
    bitmaps = bitmaps_of([addresses[:1000], [], addresses[500:]])
    assert {fragment: list(_roaring.decode(bitmap)) for fragment, bitmap in bitmaps.items()} == {
        fragment: sorted(values) for fragment, values in offsets.items()
    }
