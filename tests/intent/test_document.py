import pytest

from pulumi_accelerators.intent.document import MAX_BYTES, read_document
from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.intent.model import plain

CLEAN = "workloads:\n  chat:\n    Replicas: 3\n    tags: [a, b]\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def saved(content):
        path = tmp_path / "intent.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(path.relative_to(tmp_path))

    return saved


@pytest.mark.parametrize(
    "content",
    [CLEAN.replace("\n", "\r\n"), CLEAN.encode("utf-8-sig"), CLEAN.encode("utf-16"), f"---\n{CLEAN}---\n"],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    assert read(content).data == read(CLEAN).data


def test_scalars_stay_text_until_a_field_types_them(read):
    data = read("version: 3.10\ncountry: no\nquoted: '7'\ncount: 7\non: true\nempty:").data
    assert data == {
        "version": "3.10",
        "country": "no",
        "quoted": "7",
        "count": "7",
        "on": "true",
        "empty": None,
    }
    assert [plain(data[key]) for key in ("country", "quoted", "count", "on")] == ["no", "7", 7, True]


def test_a_problem_gets_the_nearest_line_however_the_key_was_spelt(read):
    document = read(CLEAN)
    places = [
        ("workloads", "chat", "replicas"),
        ("workloads", "chat", "tags", 1),
        ("workloads", "chat", "x"),
        ("x",),
    ]
    sources = [document.locate(Problem(place, "")).source for place in places]
    assert sources == ["intent.yaml:3", "intent.yaml:4", "intent.yaml:2", "intent.yaml"]


def test_merge_keys_give_defaults_that_own_keys_override(read):
    assert read("a: &base {x: 1, y: 1}\nb: {y: 2, <<: *base}").data["b"] == {"x": "1", "y": "2"}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 50))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3", "intent.yaml:3: a: is given twice, first on line 1"),
        ("a: 1\n---\nb: 2", "intent.yaml:3: a second document"),
        ("a:\n\tb: 1", "not tabs"),
        ("a: *nowhere", "no anchor"),
        ("a: &self [*self]", "no anchor"),
        ("a: !Ref b", "tags are not read"),
        ("? [a]\n: b", "key should be text"),
        ("a: caf\xe9 noir".encode("latin-1"), "Save it as UTF-8"),
        pytest.param("[" * 40 + "]" * 40, "nested deeper", id="deep"),
        pytest.param("[" * 100_000, "nested deeper|nesting depth", id="deeper than the parser goes"),
        pytest.param(CHAIN, "nested deeper", id="deep by aliases"),
        pytest.param(LAUGHS, "counting what aliases stand for", id="wide by aliases"),
        pytest.param(b"#" * (MAX_BYTES + 1), "over the limit of 8 MiB", id="large"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, message):
    with pytest.raises(IntentError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(IntentError, match=r"absent\.yaml: cannot be read"):
        read_document(tmp_path / "absent.yaml")
