"""Frames of pandas and Polars, through `connect` and through a plain `Client`."""

from __future__ import annotations

import datetime
import decimal
import io

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tiltyard
from harness import Server

SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("text", pa.string()),
        ("count", pa.int32()),
        ("flag", pa.bool_()),
        ("at", pa.timestamp("us", "UTC")),
        ("day", pa.date32()),
        ("price", pa.decimal128(8, 2)),
        ("tags", pa.list_(pa.string())),
        ("point", pa.struct([("y", pa.int16()), ("x", pa.string())])),
        ("links", pa.list_(pa.struct([("to", pa.int8()), ("as", pa.string())]))),
        ("vector", pa.list_(pa.float32(), 2)),
    ]
)
NOON = datetime.datetime(2026, 1, 2, 12, tzinfo=datetime.timezone.utc)
VALUES = [
    1,
    "é",
    7,
    True,
    NOON,
    NOON.date(),
    decimal.Decimal("1.50"),
    ["a", None],
    {"y": 1, "x": "a"},
    [{"to": 1, "as": "a"}, None],
    [0.25, 1.0],
]
BLANK = dict.fromkeys(SCHEMA.names)
ROWS = [
    dict(zip(SCHEMA.names, VALUES, strict=True)),
    BLANK | {"id": 2},
    BLANK | {"id": 3, "point": {"y": None, "x": ""}},
]


@pytest.fixture(params=[False, True], ids=["staged", "rows"])
def client(server: Server, request: pytest.FixtureRequest) -> tiltyard.Client:
    return server.client(send_rows=request.param)


def stored(table: tiltyard.Table) -> list[dict[str, object]]:
    return list(table.dataset().to_table().sort_by("id").to_pylist())


def test_a_table_takes_its_own_rows_back_from_any_frame(client: tiltyard.Client) -> None:
    table = client.create_table("t.lance", SCHEMA)
    table.append(ROWS)
    data = table.dataset().to_table()
    frame, polars = data.to_pandas(), pl.from_arrow(data)
    for given in [
        frame,
        frame.set_index("id"),
        frame.set_index(["id", "text"]),
        frame.set_index("id", drop=False),
        frame.rename_axis("label"),
        frame[frame.id > 1],
        frame.astype({"text": "category", "count": "Int64"}),
        data.to_pandas(types_mapper=pd.ArrowDtype),
        [frame[:1], frame[1:]],
        polars,
        polars.with_columns(pl.col("text").cast(pl.Categorical)),
        pa.table(polars),
        polars.to_dicts(),
    ]:
        assert table.upsert(given, on="id").updated >= 2
        assert stored(table) == ROWS


def test_a_frame_makes_a_table(client: tiltyard.Client) -> None:
    columns = {"id": [1, 2], "text": ["a", None], "tags": [["a"], []]}
    frames = [pd.DataFrame(columns).set_index("id"), pl.DataFrame(columns), pa.table(pl.DataFrame(columns))]
    for place, frame in enumerate(frames):
        table = client.table(f"{place}.lance")
        table.append(frame)
        assert table.dataset().to_table().to_pydict() == columns


def test_what_pandas_has_lost_or_hidden_is_refused(client: tiltyard.Client) -> None:
    table = client.create_table("t.lance", SCHEMA)
    table.append(pd.read_csv(io.StringIO("id,text,count\n1,,7\n2,,\n")))
    assert stored(table) == [BLANK | {"id": 1, "count": 7}, BLANK | {"id": 2}]
    for frame, message in [
        (pd.DataFrame({"id": [2**53 + 1, None]}), 'column "id" is double'),
        (pd.DataFrame({"ID": [3], "text": ["a"]}).set_index("ID"), 'no column "ID"'),
        (pd.DataFrame({"id": [3, 4], "text": ["a", 1]}), "column text"),
        (pd.DataFrame({"id": [3, 4], "day": [NOON.date(), NOON]}), 'column "day" mixes'),
    ]:
        with pytest.raises(tiltyard.Invalid, match=message):
            table.append(frame)


def test_nanoseconds_and_the_nulls_of_pandas_in_plain_rows(client: tiltyard.Client) -> None:
    pair = pa.struct([("took", pa.duration("ns")), ("e", pa.list_(pa.float32(), 2))])
    table = client.create_table("t.lance", pa.schema({"at": pa.timestamp("ns"), "n": pa.int8(), "pair": pair}))
    timed = {"took": pd.Timedelta(7), "e": [1, 2]}
    table.append(
        [{"at": pd.Timestamp(1000), "n": 1, "pair": None}, {"at": pd.Timestamp(1001), "n": pd.NA, "pair": timed}]
    )
    table.append([{"at": pd.NaT}, {"at": pd.Timestamp(1002)}])
    table.append(pd.DataFrame({"pair": [timed]}))
    assert table.delete_keys({"at": pl.Series([1002], dtype=pl.Datetime("ns"))}).deleted == 1
    assert table.delete_keys({"at": [pd.Timestamp(1000)]}).deleted == 1
    found = table.dataset().to_table().to_pydict()
    assert found == {"at": [pd.Timestamp(1001), None, None], "n": [None] * 3, "pair": [timed, None, timed]}
