"""Seeded tables of every kind of Arrow type."""

import datetime
import decimal

import numpy as np
import pyarrow as pa

WORDS = ["", "a", "Oslo", "é", "漢字", "a longer text, with a comma", "x" * 300]


def every_type(rows, seed=0):
    """All of these survive a round trip through Parquet."""
    rng = np.random.default_rng(seed)

    def column(make, kind):
        numbers = rng.integers(0, 1000, rows).tolist()
        return pa.array([None if n % 7 == 0 else make(n) for n in numbers], kind)

    def word(n):
        return WORDS[n // 7 % len(WORDS)]

    point = pa.struct([("x", pa.float32()), ("tags", pa.list_(pa.string()))])
    return pa.table(
        {
            "row": pa.array(np.arange(rows)),
            "id": column(lambda n: 2**53 + 1 + n, pa.int64()),
            "small": column(lambda n: n % 100 - 50, pa.int8()),
            "half": pa.array(rng.random(rows).astype(np.float16)),
            "real": column(lambda n: n / 3, pa.float64()),
            "flag": column(lambda n: n % 2 == 0, pa.bool_()),
            "when": column(lambda n: n * 10**9 + 1, pa.timestamp("us", "UTC")),
            "day": column(lambda n: datetime.date.fromordinal(730_000 + n), pa.date32()),
            "price": column(lambda n: decimal.Decimal(n) / 100, pa.decimal128(9, 2)),
            "text": column(lambda n: f"{word(n)}{n}", pa.string()),
            "bytes": column(lambda n: bytes([n % 256]) * (n % 5), pa.binary()),
            "fixed": column(lambda n: bytes([n % 256]) * 3, pa.binary(3)),
            "kind": column(word, pa.string()).dictionary_encode(),
            "list": column(lambda n: [n, None, 1][: n % 4], pa.list_(pa.int32())),
            "nested": column(lambda n: [[word(n)], None, []][: n % 4], pa.list_(point[1].type)),
            "vector": pa.FixedSizeListArray.from_arrays(rng.random(rows * 3, np.float32), 3),
            "pair": pa.FixedSizeListArray.from_arrays(
                pa.concat_arrays([column(word, pa.string()), column(word, pa.string())]), 2
            ),
            "point": column(lambda n: {"x": n, "tags": [word(n)] * (n % 3)}, point),
            "map": column(lambda n: [(word(n), n)], pa.map_(pa.string(), pa.int64())),
            "nothing": pa.nulls(rows),
        }
    )
