from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from headrace._errors import UsageError

type Filter = Any
"""A pyarrow.compute.Expression, or conditions as pyarrow.parquet's `filters` takes them."""


def serialise(condition: Filter) -> bytes:
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    advice = 'give pyarrow.compute.field("day") >= 3, or [("day", ">=", 3)]'
    if isinstance(condition, tuple) and condition and isinstance(condition[0], str):
        condition = [condition]
    if isinstance(condition, str) or not isinstance(condition, pc.Expression | Sequence):
        raise UsageError(f"a {type(condition).__name__} is not a filter; {advice}")
    try:
        _, (saved,) = pq.filters_to_expression(condition).__reduce__()
    except (pa.ArrowException, TypeError, ValueError, IndexError) as error:
        raise UsageError(f"the filter cannot be used ({error}); {advice}") from None
    return bytes(saved)
