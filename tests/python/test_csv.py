import datetime
import io

import headrace as hr
import pyarrow as pa
import pyarrow.csv
import pytest
from hypothesis import given
from hypothesis import strategies as st

CLEAN = "name,size,count\nAda,1.5,10\nBo,22.25,2000\n"
ROWS = {"name": ["Ada", "Bo"], "size": [1.5, 22.25], "count": [10, 2000]}


@pytest.fixture
def save(tmp_path):
    def save(text, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        with pa.output_stream(path) as file:
            file.write(text.encode() if isinstance(text, str) else text)
        return path

    return save


def read(path, device="cpu", **options):
    return hr.scan(path, **options).to_table(device=device).to_arrow().to_pydict()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "\n" + CLEAN.replace("10\n", "10\n\n   \n") + "\n\n",
        CLEAN + ",,\n,,\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("2000", "2.000"),
        CLEAN.replace("2000", '"2,000"'),
        CLEAN.replace("2000", "+2\u00a0000").replace("1.5", "15e-1"),
        '"name ","size","count"\n"Ada","1.5","10"\n"Bo","22.25","2000"\n',
    ],
)
def test_an_ordinary_spelling_gives_the_clean_result(save, text):
    assert read(save(text)) == ROWS


@pytest.mark.parametrize("name", ["a.CSV", "a.tsv", "a.csv.gz", "a.csv.zst", "a.csv.bz2"])
def test_names_and_compression(save, device, name):
    assert read(save(CLEAN.replace(",", "\t" if "tsv" in name else ","), name), device) == ROWS


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        ("Sizes\n\n" + CLEAN, "line 1: it names 1 column.*skip_rows", {"skip_rows": 2}),
        ("Sizes,,\n,,\n" + CLEAN, "line 1: it names 1 column.*skip_rows", {"skip_rows": 2}),
        (CLEAN + "Total,23.75,2010\n", "line 4: the last row looks like", {"skip_footer": 1}),
        (
            'name,size,count\nAda,"1,5",10\nBo,"22,25",2000\n',
            'line 2, column "size": "1,5" can be read in two ways',
            {"decimal": ","},
        ),
        (
            "name;size;count\nAda;1.500;10\nBo;22.250;2000\n",
            'line 2, column "size": "1.500" can be read in two ways',
            {"decimal": "."},
        ),
    ],
)
def test_an_ambiguous_file_names_the_cause_and_the_option(save, text, message, options):
    with pytest.raises(hr.DataError, match=message):
        read(save(text))
    assert read(save(text), **options) == ROWS


def test_numbers_in_the_first_line(save):
    with pytest.raises(hr.DataError, match="line 1: it has numbers where names are expected"):
        read(save("1.5,7\n2.5,8\n"))
    assert read(save("1.5,7\n2.5,8\n"), header=False) == {"0": [1.5, 2.5], "1": [7, 8]}
    assert read(save(",0,1\n0,5,6\n")) == {"__index_level_0__": [0], "0": [5], "1": [6]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + '"C\ny",1,2\nDi,1\n', "line 6: .*Expected 3 columns, got 2"),
        (CLEAN + 'Cy,1,"2\nDi,1,2\n', "line 4: a quote is never closed"),
        ((CLEAN + "Zoë,1,2\n").encode("latin-1"), "line 4: the text is not UTF-8"),
        (CLEAN.encode("utf-16"), "line 1: the text is not UTF-8"),
        ("", "the file is empty"),
    ],
)
def test_a_damaged_file_names_the_line(save, content, message):
    with pytest.raises(hr.DataError, match=f"data.csv.*{message}"):
        hr.scan(save(content))


def test_a_truncated_archive(save):
    path = save(CLEAN * 100, "a.csv.gz")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(hr.DataError, match="damaged or truncated"):
        hr.scan(path)


def test_big_integers_stay_exact(save):
    columns = read(save(f"a,b,c\n{2**63 + 1},{2**64},{2**53 + 1}\n,1,\n1,2,-1\n"))
    assert columns["a"] == [2**63 + 1, None, 1]
    assert columns["b"] == [str(2**64), "1", "2"]
    assert columns["c"] == [2**53 + 1, None, -1]


@pytest.mark.parametrize("block", [1, 8, 9, 13, 64])
def test_the_same_rows_for_every_block_size(save, block):
    path = save('a,b\r\n1,"x\r\n""y"",\nz"\r\n2,5" nail\r\n3,\r\n4,"\n"')
    with hr.limits(fragment=block):
        assert read(path) == {"a": [1, 2, 3, 4], "b": ['x\r\n"y",\nz', '5" nail', None, "\n"]}


def test_types_hold_for_all_blocks_and_files(save, tmp_path, device):
    save("real,text,late,when\n" + "1,007,,2024-01-31\n" * 500, "k=1/a.csv")
    save("when,late,text,real\n2024-01-31 12:00:00.5,true,x,0.5\n", "k=2/a.csv.gz")
    save("", "k=2/b.csv")
    with hr.limits(fragment=100):
        columns = read(tmp_path, device)
    assert {name: values[-2:] for name, values in columns.items()} == {
        "real": [1.0, 0.5],
        "text": ["007", "x"],
        "late": [None, True],
        "when": [datetime.datetime(2024, 1, 31), datetime.datetime(2024, 1, 31, 12, 0, 0, 500_000)],
        "k": [1, 2],
    }


def test_a_dirty_number_is_never_taken_for_a_category(save):
    path = save("x,y\n1,0\n2,1\n?,0\n4,1\n")
    assert read(path)["x"] == ["1", "2", "?", "4"]
    with pytest.raises(hr.DataError, match=r'line 4, column "x": "\?" is not a number'):
        hr.xgboost.dmatrix(path, "y", device="cpu")
    assert read(path, null_values="?")["x"] == [1, 2, None, 4]
    assert hr.scan(path, types={"x": "string"}).categories()["x"].to_pylist() == [*"124?"]


def test_dates_in_another_order_need_their_format(save):
    path = save("day,y\n01/02/2024,0\n03/02/2024,1\n")
    with pytest.raises(hr.DataError, match=r'line 2, column "day": "01/02/2024".*date_format'):
        hr.xgboost.dmatrix(path, "y", device="cpu")
    assert read(path, date_format="%d/%m/%Y")["day"][1] == datetime.date(2024, 2, 3)


def test_a_null_label_names_its_line(save):
    with pytest.raises(hr.DataError, match='line 5, column "y": the label is null'):
        hr.xgboost.dmatrix(save('x,y\n"a\nb",1\n\nc,NA\n'), "y", device="cpu")


CELLS = {
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.float64(): st.floats(allow_nan=False).filter(lambda value: value % 1 != 0),
    pa.bool_(): st.booleans(),
    pa.date32(): st.dates(datetime.date(1000, 1, 1)),
    pa.large_string(): st.text(' ,;"\n\ré漢x').map(lambda text: "w" + text),
}


@given(st.data(), st.integers(1, 30), st.sampled_from([None, 16, 200]))
def test_what_pyarrow_writes_comes_back(tmp_path_factory, drawn, rows, block):
    columns = {"row": pa.array(range(rows))}
    for i, kind in enumerate(drawn.draw(st.lists(st.sampled_from(list(CELLS)), max_size=4))):
        rest = st.lists(st.none() | CELLS[kind], min_size=rows - 1, max_size=rows - 1)
        columns[f"c{i}"] = pa.array([*drawn.draw(rest), drawn.draw(CELLS[kind])], kind)
    text = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns), text)
    path = tmp_path_factory.getbasetemp() / "drawn.csv"
    path.write_bytes(text.getvalue())
    with hr.limits(fragment=block):
        assert hr.scan(path).to_table(device="cpu").to_arrow().equals(pa.table(columns))
