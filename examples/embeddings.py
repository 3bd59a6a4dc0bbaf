#!/usr/bin/env python3
"""A table of embeddings through its whole life, while other processes keep writing to it.

    python embeddings.py FOLDER

It needs no server. Every change is also made to a dict, which the table must equal in the end.
"""

import argparse
import multiprocessing
import pickle
import random
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any

import pyarrow as pa

import tiltyard

DIMENSIONS = 16
ROWS = 4000
WRITERS = 4
WORDS = ["apple", "birch", "cedar", "daisy", "elm", "fern", "gorse", "hazel"]
SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        ("text", pa.string()),
        ("source", pa.struct([("site", pa.string()), ("page", pa.int32())])),
        ("tags", pa.list_(pa.string())),
        ("lang", pa.string()),
        ("vector", pa.list_(pa.float32(), DIMENSIONS)),
    ]
)

Row = dict[str, Any]


def document(id: int, revision: int = 0) -> Row:
    chance = random.Random(f"{id}/{revision}")
    return {
        "id": id,
        "text": " ".join(chance.sample(WORDS, 3)),
        "source": {"site": f"site-{id % 7}", "page": revision},
        "tags": chance.sample(WORDS, 2),
        "lang": chance.choice(["en", "de", "fr"]),
        "vector": [chance.randrange(4096) / 4096 for _ in range(DIMENSIONS)],
    }


def keep_writing(table: tiltyard.Table, writer: int, started: Event, stop: Event) -> dict[int, Row | None]:
    """Revises its share of the second half of the rows, and adds and deletes others. Returns what it left of each."""
    chance, changes = random.Random(writer), dict[int, Row | None]()
    revision = 0
    while not stop.wait(0.02):
        revision += 1
        old, new = chance.choice(range(ROWS // 2 + writer, ROWS, WRITERS)), ROWS + revision * WRITERS + writer
        changes[old], changes[new] = document(old, revision), document(new)
        table.upsert([changes[old]], on="id")
        table.append([changes[new]], on="id")
        if revision % 3 == 0:
            table.delete_keys({"id": [new]})
            changes[new] = None
        started.set()
    return changes


def live(table: tiltyard.Table, model: dict[int, Row]) -> None:
    """It changes only rows of the first half, so that the model need not know when the writers wrote."""
    revised = [document(id, revision) for revision in (1, 2) for id in range(100)]
    table.upsert(revised, on="id", keep="last")
    model |= {row["id"]: row for row in revised}

    table.create_index("vector", "IVF_PQ", num_partitions=4, num_sub_vectors=4)
    table.create_index("text", "INVERTED", stem=False)
    table.create_index("id", "BTREE")
    table.create_index("lang", "BITMAP")
    table.create_index("tags", "LABEL_LIST")

    table.upsert([{"id": id, "text": "juniper"} for id in range(50, 150)], on="id")
    table.update({"lang": "'nl'"}, where="id >= 200 AND id < 300")
    table.delete("id >= 500 AND id < 900")
    table.delete_keys({"id": [7, 8]})
    for id in range(50, 150):
        model[id]["text"] = "juniper"
    for id in range(200, 300):
        model[id]["lang"] = "nl"
    for id in [7, 8, *range(500, 900)]:
        del model[id]

    table.optimize()
    table.add_columns({"shard": "nullif(id % 10, 10)"})
    table.optimize()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", help="or an s3:// prefix, or a server's HOST:PORT")
    parser.add_argument("--model", type=Path, help="a file in which to pickle the rows that are expected")
    args = parser.parse_args()

    table = tiltyard.connect(args.folder).create_table("documents.lance", SCHEMA)
    model = {id: document(id) for id in range(ROWS)}
    for first in range(0, ROWS, 500):
        table.append((document(id) for id in range(first, first + 500)), key=f"ingest/{first}")

    # pylance does not support a plain fork.
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(WRITERS, context) as pool:
        started, stop = [manager.Event() for _ in range(WRITERS)], manager.Event()
        writers = [pool.submit(keep_writing, table, writer, started[writer], stop) for writer in range(WRITERS)]
        try:
            if all(event.wait(120) for event in started):
                live(table, model)
        finally:
            stop.set()
        changes = {id: row for writer in writers for id, row in writer.result().items()}
    # The writers knew nothing of the new column.
    table.update({"shard": "id % 10"}, where="shard IS NULL")

    expected = [row | {"shard": id % 10} for id, row in sorted((model | changes).items()) if row]
    if args.model:
        args.model.write_bytes(pickle.dumps(expected))
    dataset = table.dataset()
    if dataset.to_table().sort_by("id").to_pylist() != expected:
        raise SystemExit("the table differs from the model")
    nearest = dataset.to_table(["id", "_distance"], nearest={"column": "vector", "q": model[0]["vector"], "k": 3})
    print(f"{len(expected)} rows after {dataset.version} versions. Nearest to row 0: {nearest['id'].to_pylist()}")


if __name__ == "__main__":
    main()
