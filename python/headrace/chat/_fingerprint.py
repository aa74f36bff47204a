"""Tells whether a folder has the packing that is asked for, by content and not by file times."""

import hashlib
import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa


def _add_array(array: pa.Array, add: Callable[[Any], object]) -> None:
    add(array.is_null().to_numpy(zero_copy_only=False))
    if pa.types.is_struct(array.type):
        for child in array.flatten():
            _add_array(child, add)
    elif pa.types.is_large_list(array.type):
        add(array.value_lengths().fill_null(0).to_numpy())
        _add_array(array.flatten(), add)
    elif pa.types.is_large_string(array.type) and len(array) > array.null_count:
        _, offsets, text = array.buffers()
        bounds = np.frombuffer(offsets, np.int64, len(array) + 1, array.offset * 8)
        add(np.diff(bounds))
        add(text[bounds[0] : bounds[-1]])
    else:
        add(repr(array.to_pylist()).encode())


def fingerprint(settings: object, batches: Iterable[pa.Table]) -> str:
    digest = hashlib.sha256(json.dumps(settings, default=str).encode())
    for batch in batches:
        digest.update(str(batch.schema).encode())
        for column in batch.columns:
            for array in column.chunks:
                _add_array(array, digest.update)
    return digest.hexdigest()
