"""Seeded data for the demo and the benchmarks: the candidates that a recommender ranks."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

FEATURES = [f"f{number}" for number in range(152)]
_CANDIDATES_PER_USER = 50
_ITEMS = 200_000
_INFORMATIVE_FEATURES = 16


def _feature(
    number: int, users: NDArray[Any], items: NDArray[Any], rng: np.random.Generator
) -> Any:
    """Features come in eight kinds, which Parquet stores in very different ways."""
    rows = len(users)
    of_items = np.random.default_rng([0, number, 1])
    match number % 8:
        case 0 | 1:  # Scores of the pair.
            return rng.standard_normal(rows, np.float32)
        case 2:  # A score of the item.
            return of_items.standard_normal(_ITEMS, np.float32).take(items)
        case 3:  # A count of the item.
            return of_items.geometric(0.02, _ITEMS).astype(np.int32).take(items)
        case 4:  # A score of the user.
            return rng.standard_normal(users[-1] + 1, np.float32).take(users)
        case 5:  # A small count of the pair.
            return rng.geometric(0.4, rows).astype(np.int16)
        case 6:  # Mostly a filler.
            return np.where(rng.random(rows) < 0.8, -1, rng.random(rows, np.float32))
        case _:  # Given nulls by the caller.
            return rng.random(rows, np.float32)


def ranker_table(rows: int, first_user: int = 0) -> pa.Table:
    """The columns are user, item, FEATURES and clicks."""
    rng = np.random.default_rng([0, first_user])
    users = np.arange(rows) // _CANDIDATES_PER_USER
    items = (rng.random(rows) ** 3 * _ITEMS).astype(np.int32)
    columns: dict[str, Any] = {"user": (users + first_user).astype(np.int32), "item": items}
    log_odds = np.full(rows, -4.5, np.float32)
    for number, name in enumerate(FEATURES):
        values = _feature(number, users, items, rng)
        if number < _INFORMATIVE_FEATURES:
            log_odds += 0.35 * (values - values.mean()) / (values.std() or 1)
        columns[name] = pa.array(values, mask=rng.random(rows) < 0.4 if number % 8 == 7 else None)
    columns["clicks"] = (rng.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(np.int8)
    return pa.table(columns)


def write_ranker(
    folder: Path, rows: int, files: int, first_user: int = 0, **write_options: Any
) -> None:
    """`write_options` go to pyarrow's `write_table`."""
    folder.mkdir(parents=True, exist_ok=True)
    users_per_file = rows // files // _CANDIDATES_PER_USER + 1

    def write(part: int) -> None:
        own_rows = rows // files + (part < rows % files)
        table = ranker_table(own_rows, first_user + part * users_per_file)
        pq.write_table(table, folder / f"train_{part:03}.pq", **write_options)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(write, range(files)))
