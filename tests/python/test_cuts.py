import headrace as hr
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

ROWS = 200_000

SHAPES = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "sorted": lambda rng, n: np.sort(rng.standard_normal(n)),
    "skewed": lambda rng, n: rng.lognormal(0, 8, n),
    "narrow": lambda rng, n: 1.7e9 + rng.random(n) * 1e7,
    "filler": lambda rng, n: np.where(rng.random(n) < 0.8, -1, rng.random(n)),
    "cluster": lambda rng, n: np.where(
        rng.random(n) < 0.5, 1 + rng.random(n) / 2000, rng.standard_cauchy(n) ** 5 % 1e30
    ),
    "popular": lambda rng, n: rng.standard_normal(10**6)[(rng.random(n) ** 4 * 1e6).astype(int)],
    "counts": lambda rng, n: rng.geometric(0.002, n),
    "nulls": lambda rng, n: np.where(rng.random(n) < 0.6, np.nan, rng.random(n)),
}


def columns_of(rows, seed=0):
    rng = np.random.default_rng(seed)
    return {name: shape(rng, rows).astype(np.float32) for name, shape in SHAPES.items()}


def cuts_of(matrix):
    """Without XGBoost's opening and closing bounds."""
    starts, values = matrix.get_quantile_cut()
    cuts = [part[1:-1] for part in np.split(values, starts[1:-1].astype(int))]
    return dict(zip(matrix.feature_names, cuts, strict=True))


def worst_error_in_bins(values, weights, cuts, max_bin):
    """How far a true quantile is, at worst, from the ranks that the nearest cut covers."""
    known = ~np.isnan(values)
    order = np.argsort(values[known])
    values, ranks = values[known][order], np.r_[0, weights[known][order].cumsum()]
    edges = np.r_[values[0], cuts]
    below, through = (ranks[np.searchsorted(values, edges, side)] for side in ("left", "right"))
    quantiles = np.arange(1, max_bin)[:, None] * ranks[-1] / max_bin
    distances = np.maximum(below - quantiles, quantiles - through).clip(min=0)
    return distances.min(axis=1).max() / (ranks[-1] / max_bin)


@pytest.mark.parametrize("max_bin", [2, 16, 256, 1000])
@pytest.mark.parametrize("weighted", [False, True])
def test_cuts_are_within_half_a_bin(write, device, max_bin, weighted):
    columns = columns_of(ROWS)
    weights = np.exp(2 * columns["normal"]) * (columns["counts"] > 50)
    matrix = hr.xgboost.dmatrix(
        write({**columns, "w": weights}),
        features=SHAPES,
        weight="w" if weighted else None,
        max_bin=max_bin,
        device=device,
    )
    used = weights.astype(np.float64) if weighted else np.ones(ROWS)
    for name, cuts in cuts_of(matrix).items():
        assert len(cuts) == max_bin - 1, name
        assert worst_error_in_bins(columns[name], used, cuts, max_bin) <= 0.5, name
    assert np.all(
        matrix.get_quantile_cut()[1][max_bin :: max_bin + 1] > [*map(np.nanmax, columns.values())]
    )


@pytest.mark.parametrize("distinct", [1, 2, 255, 256])
def test_few_values_each_keep_a_bin(write, device, distinct):
    rng = np.random.default_rng(distinct)
    neighbours = (np.float32(1).view(np.int32) + np.arange(distinct, dtype=np.int32)).view(
        np.float32
    )
    levels = {"close": neighbours, "wide": np.sort(rng.normal(0, 1e9, distinct)).astype(np.float32)}
    picks = np.r_[np.full(ROWS, distinct // 2), np.arange(distinct)]
    matrix = hr.xgboost.dmatrix(write({n: v[picks] for n, v in levels.items()}), device=device)
    for name, cuts in cuts_of(matrix).items():
        np.testing.assert_array_equal(cuts, levels[name][1:])


def test_an_all_null_column_and_both_zeros(write, device):
    path = write({"nothing": pa.nulls(3, pa.float32()), "zeros": [-0.0, 0.0, 1.0]})
    cuts = cuts_of(hr.xgboost.dmatrix(path, device=device))
    assert {name: values.tolist() for name, values in cuts.items()} == {"nothing": [], "zeros": [1]}


@settings(max_examples=12)
@given(
    seed=st.integers(0, 99),
    files=st.integers(1, 5),
    threads=st.sampled_from([1, 2, 17, 40]),
    batch=st.sampled_from(["70KB", "1MB", "1GB"]),
    max_bin=st.sampled_from([8, 256]),
)
def test_cuts_do_not_depend_on_how_the_work_is_split(
    tmp_path_factory, device, seed, files, threads, batch, max_bin
):
    folder = tmp_path_factory.mktemp("split")
    rng = np.random.default_rng(seed)
    table = pa.table({**columns_of(60_000, seed), "w": rng.random(60_000) ** 4})
    pq.write_table(table, folder / "whole")
    for i, rows in enumerate(np.array_split(rng.permutation(len(table)), files)):
        pq.write_table(table.take(rows), folder / f"part{i}")

    expected = hr.xgboost.dmatrix(folder / "whole", weight="w", max_bin=max_bin, device="cpu")
    with hr.limits(threads=threads, batch=batch):
        actual = hr.xgboost.dmatrix(folder / "part*", weight="w", max_bin=max_bin, device=device)
    np.testing.assert_equal(cuts_of(actual), cuts_of(expected))
