"""Data frames, arrays, XML trees and other objects are read whole, and come back in their own type."""

import io
import xml.etree.ElementTree as ET
from collections import UserDict, UserList, deque
from dataclasses import dataclass
from types import SimpleNamespace
from xml.dom import minidom

import pydantic
import pytest

from support import EMAIL, ODD, SSN, redacted

MARK, VAULT = "[REDACTED_SSN]", {"ssn": ODD}
DIAGNOSIS = "lupus nephritis"
RECORD = {"name": "Mara Quill", "diagnosis": DIAGNOSIS}
XML = (
    f'<all><p id="{ODD}"><name>Mara Quill</name><diagnosis>{DIAGNOSIS}</diagnosis>a &amp; {ODD}</p><p/></all>'
)


def teaches(content):
    return redacted(DIAGNOSIS, seen=content) == "[REDACTED_HEALTH_CONDITION]"


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.fixture
def np():
    return pytest.importorskip("numpy")


def with_attrs(data, **attrs):
    data.attrs = attrs
    return data


@pytest.mark.parametrize(
    "build",
    [
        lambda pd, t: pd.concat(
            [pd.DataFrame({"a": [t, None], "n": [1, 2]}), pd.DataFrame({"a": ["y"], "n": [3]})]
        ),
        lambda pd, t: pd.DataFrame([[t, "x", 1.5]], columns=["a", "a", "b"]),
        lambda pd, t: pd.DataFrame(
            {"a": [[t], {"b": t}], "when": pd.to_datetime(["2020-01-01", None], utc=True)}
        ),
        lambda pd, t: pd.DataFrame({"a": pd.array([t, None], "string"), "n": pd.array([1, None], "Int8")}),
        lambda pd, t: pd.DataFrame({"a": [t, "x"]}, dtype=object),
        lambda pd, t: pd.DataFrame({"n": [1, 2, 3]}, index=[t, "x", t]),
        lambda pd, t: pd.DataFrame({t: [1], "b": [2]}),
        lambda pd, t: pd.DataFrame({"n": [1]}).rename_axis(index=t, columns=t),
        lambda pd, t: pd.DataFrame(
            {"n": [1, 2]}, index=pd.MultiIndex.from_tuples([(1, t), (1, "x")], names=[1, 0])
        ),
        lambda pd, t: pd.DataFrame([[1, 2]], columns=pd.MultiIndex.from_tuples([("a", t), ("a", "x")])),
        lambda pd, t: pd.DataFrame({"a": pd.Categorical(["x", t, None], ["x", t, "z"], ordered=True)}),
        lambda pd, t: pd.DataFrame({"a": pd.Categorical(["x"], ["x", t])}),
        lambda pd, t: with_attrs(pd.DataFrame({"n": [1]}), owner=t),
        lambda pd, t: pd.Series([t, "x"], index=[5, 5], name="a"),
        lambda pd, t: pd.Series([1, 2], index=[t, t], name=t),
        lambda pd, t: pd.Series({"note": t, "n": 2}),
        lambda pd, t: with_attrs(pd.Series([1]), owner=t),
        lambda pd, t: pd.Index([t, "x"], name="a"),
        lambda pd, t: pd.Categorical([t, "x"], [t, "x"]),
    ],
)
def test_pandas_keeps_its_type_rows_order_and_dtypes(pd, build):
    content = build(pd, ODD)
    result, expected = redacted(content, vault=VAULT), build(pd, MARK)
    compare = {
        pd.DataFrame: pd.testing.assert_frame_equal,
        pd.Series: pd.testing.assert_series_equal,
        pd.Index: pd.testing.assert_index_equal,
    }.get(type(content), pd.testing.assert_extension_array_equal)
    compare(result, expected)
    compare(content, build(pd, ODD))
    assert getattr(result, "attrs", None) == getattr(expected, "attrs", None)


def test_a_clean_frame_is_the_same_object(pd):
    frame = pd.DataFrame({"a": ["x", None], "n": [1.5, None]}, index=["b", "b"])
    assert redacted(frame) is frame


def test_a_filtered_frame_loses_the_levels_of_the_rows_that_it_left_out(pd):
    frame = pd.DataFrame({"a": [ODD, "x"], "b": [1, 2], "n": [3, 4]}).set_index(["a", "b"]).iloc[1:]
    result = redacted(frame, vault=VAULT)
    assert result.equals(frame) and list(result.index.levels[0]) == ["x"]


def test_a_redacted_number_leaves_its_neighbours_numbers(pd):
    result = redacted(pd.DataFrame({"a": [4111111111111111, 2], "n": [1, 2]}))
    assert result["a"].tolist() == ["[REDACTED_CREDIT_CARD]", 2] and result["n"].dtype == "int64"


@pytest.mark.parametrize(
    "shape",
    [
        lambda frame: frame,
        lambda frame: frame.T,
        lambda frame: frame.iloc[0],
        lambda frame: frame["diagnosis"],
        lambda frame: frame.set_index("name"),
        lambda frame: frame.set_index("name").loc["Mara Quill"],
        lambda frame: frame.set_index("name")["diagnosis"],
        lambda frame: frame.set_index(["name", "diagnosis"]),
        lambda frame: frame.astype("category"),
        lambda frame: frame.to_records(index=False),
        lambda frame: frame.to_records()[0],
    ],
)
def test_every_shape_of_a_frame_teaches(pd, shape):
    assert teaches(shape(pd.DataFrame([RECORD])))


@pytest.mark.parametrize(
    "build",
    [
        lambda np, t: np.array([[t, "x"], ["y", "z"]]),
        lambda np, t: np.array([t.encode()]),
        lambda np, t: np.array(t),
        lambda np, t: np.array([t, 1, None], dtype=object),
        lambda np, t: np.ma.array([t, "x"], mask=[True, False]),
        lambda np, t: np.rec.fromrecords([(t, 1), ("x", 2)], names="a,n"),
        lambda np, t: np.rec.fromrecords([(t, 1)], names="a,n")[0],
        lambda np, t: np.array([((t,), [1, 2])], dtype=[("a", [("b", f"U{len(t)}")]), ("n", "i2", 2)]),
    ],
)
def test_numpy_keeps_its_type_and_shape(np, build):
    content = build(np, ODD)
    result, expected = redacted(content, vault=VAULT), build(np, MARK)
    assert type(result) is type(content) and repr(result) == repr(expected)
    assert repr(np.asarray(result)) == repr(np.asarray(expected)) and repr(content) == repr(build(np, ODD))


def test_a_date_in_nanoseconds_is_read_as_a_date(np):
    born = np.array([("1979-11-23",)], dtype=[("dob", "datetime64[ns]")])
    assert redacted("23 November 1979", seen=born) == "[REDACTED_DATE_OF_BIRTH]"


def test_pyarrow():
    pa = pytest.importorskip("pyarrow")

    def build(text):
        columns = [
            pa.array([text, None]),
            pa.array([text, "x"]).dictionary_encode(),
            pa.array([1, 2], "int8"),
        ]
        return pa.Table.from_arrays(columns, ["a", "a", text], metadata={"owner": text})

    assert redacted(build(ODD), vault=VAULT).equals(build(MARK), check_metadata=True)
    assert redacted(build(ODD).to_batches(), vault=VAULT) == build(MARK).to_batches()
    assert redacted(build(ODD)[1][1:], vault=VAULT).chunk(0).dictionary.to_pylist() == ["x"]
    assert redacted(pa.array([4111111111111111, 2])).to_pylist() == ["[REDACTED_CREDIT_CARD]", "2"]
    assert teaches(pa.Table.from_pylist([RECORD]))


def test_polars():
    pl = pytest.importorskip("polars")

    def build(text):
        return pl.DataFrame(
            {"a": [text, None], "b": [{"c": [text]}, None], text: pl.Series([1, 2], dtype=pl.Int8)}
        )

    result = redacted(build(ODD), vault=VAULT)
    assert result.equals(build(MARK)) and result.schema == build(MARK).schema
    assert ODD not in str(redacted(pl.Series(["x"], dtype=pl.Enum(["x", ODD])), vault=VAULT).dtype)
    assert redacted(pl.Series([4111111111111111, 2])).to_list() == ["[REDACTED_CREDIT_CARD]", "2"]
    assert teaches(pl.DataFrame([RECORD])) and teaches(pl.DataFrame([RECORD])["diagnosis"])


@pytest.mark.parametrize(
    ("parse", "write"),
    [
        (ET.fromstring, ET.tostring),
        (lambda text: ET.parse(io.StringIO(text)), lambda tree: ET.tostring(tree.getroot())),
        (minidom.parseString, lambda document: document.toxml()),
        (lambda text: minidom.parseString(text).documentElement, lambda element: element.toxml()),
        (
            lambda text: pytest.importorskip("lxml.etree").fromstring(
                text.replace("<p/>", f"<!--{text[12:23]}-->")
            ),
            lambda element: pytest.importorskip("lxml.etree").tostring(element),
        ),
    ],
)
def test_xml_teaches_and_stays_xml(parse, write):
    tree = parse(XML)
    result = redacted(tree, vault=VAULT)
    expected = XML.replace(ODD, MARK).replace(DIAGNOSIS, "[REDACTED_HEALTH_CONDITION]")
    assert type(result) is type(tree) and ODD not in str(write(result))
    assert expected[:-10] in str(write(result)) and write(tree) == write(parse(XML))
    assert teaches(tree)


def test_views_of_a_dict():
    assert teaches(RECORD.items()) and teaches({"diagnosis": DIAGNOSIS}.values())
    items, values, keys = redacted([{"a": SSN}.items(), {EMAIL: SSN, 1: 2}.values(), {SSN: 1}.keys()])
    assert (dict(items), list(values), list(keys)) == ({"a": MARK}, [MARK, 2], [MARK])


class Rows(list):
    pass


@pytest.mark.parametrize(
    "build",
    [
        lambda t: Rows([t]),
        lambda t: UserList([t]),
        lambda t: UserDict(a=t),
        lambda t: deque([t], maxlen=3),
        lambda t: f"id {t}".encode("utf-16"),
        lambda t: SimpleNamespace(**{t: 1}),
    ],
)
def test_other_content_keeps_its_type(build):
    result = redacted(build(ODD), vault=VAULT)
    assert type(result) is type(build(MARK)) and repr(result) == repr(build(MARK))


def test_data_that_an_object_does_not_show():
    @dataclass
    class Visit:
        note: str

    class Chart:
        def __init__(self):
            self._visits, self._tags = [Visit(SSN)], {SSN}

    class Patient:
        def __init__(self):
            self.ward, self.number = "B", SSN

        def to_dict(self):
            return {"ward": self.ward}

    class Model(pydantic.BaseModel):
        _number: str = SSN

    chart, patient, model = redacted([Chart(), Patient(), Model()])
    assert (chart._visits, chart._tags, patient.number, model._number) == ([Visit(MARK)], {MARK}, MARK, MARK)


def test_a_file_in_memory_keeps_its_name_and_can_be_written_on():
    file = io.StringIO()
    file.name = "report.txt"
    file.write(SSN)
    result = redacted(file)
    result.write("!")
    assert (result.name, result.getvalue()) == ("report.txt", f"{MARK}!")
