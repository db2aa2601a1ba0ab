from pathlib import Path

import pytest
from defusedxml import ElementTree

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.targets.yarn.fields import xml_text
from pulumi_accelerators.targets.yarn.planning.amounts import read_amounts
from pulumi_accelerators.targets.yarn.planning.base import MAX_BYTES, read_base
from pulumi_accelerators.targets.yarn.planning.keys import DOMINANT
from tests.support.programs import outside_file
from tests.support.yarn import P, base_file, compiled, refusal

VISION = {"vision": {"replicas": 24}}
STOCK = {"root.queues": "default", "root.default.capacity": "100"}
SHARES = {"root.queues": "default, eng", "root.default.capacity": "25", "root.eng.capacity": "75"}
ABSOLUTE = {
    "root.queues": "default,eng",
    "root.default.capacity": "[memory=100Gi,vcores=10,yarn.io/gpu=4]",
    "root.eng.capacity": "[memory=100Gi,vcores=40,yarn.io/gpu=8]",
    "root.eng.queues": "web",
    "root.eng.web.capacity": "[memory=10Gi,vcores=4,yarn.io/gpu=2]",
}
XML = f"""<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <!-- Café -->
  <property><name>
    {P}root.queues
  </name><value>default<!-- ,old --></value><description>Ours &amp; theirs</description></property>
  <property name="{P}root.default.capacity" value="100"/>
  <property><name>{P}root.acl_submit_applications</name><value> </value></property>
  <property><name>{P}queue-mappings</name><value></value></property>
</configuration>
"""


def gpus(made):
    return {path: read_amounts(keys["capacity"]).gpus for path, keys in made.queues.items()}


@pytest.mark.parametrize(
    "content",
    [
        XML.encode(),
        XML.replace("\n", "\r\n").encode("utf-8-sig"),
        XML.replace("UTF-8", "UTF-16").encode("utf-16"),
        XML.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    ],
    ids=["plain", "windows", "utf-16", "latin-1"],
)
def test_a_file_is_read_as_hadoop_reads_it(tmp_path, content):
    (tmp_path / "base.xml").write_bytes(content)
    expected = STOCK | {"root.acl_submit_applications": " "}
    assert read_base(str(tmp_path / "base.xml")).keys == {P + name: value for name, value in expected.items()}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot be read"),
        ("", "base.xml: base: is empty"),
        (XML.replace("&amp;", "&"), "base.xml:6: base: is not well-formed"),
        (XML.replace("UTF-8", "klingon"), "declares an encoding"),
        ("<allocations/>", "start with <configuration>"),
        ("<configuration/>", "is not a capacity-scheduler.xml"),
        ("<configuration><Property/></configuration>", "reads only <property>"),
        ("<configuration><property><value>1</value></property></configuration>", "no <name>"),
        ('<configuration><xi:include href="more.xml"/></configuration>', "includes another file"),
        ('<!DOCTYPE configuration [<!ENTITY a "b">]><configuration/>', "DOCTYPE"),
        ("<configuration>" * 100, "nested more than"),
        (" " * (MAX_BYTES + 1), "over the limit of 8 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(tmp_path, content, message):
    if content is not None:
        (tmp_path / "base.xml").write_text(content, encoding="utf-8")
    with pytest.raises(IntentError, match=message):
        read_base(str(tmp_path / "base.xml"))


def test_absolute_queues_and_other_keys_are_kept_as_they_were_written(tmp_path):
    keys = ABSOLUTE | {"node-locality-delay": "40", "root.default.user-limit-factor": "1"}
    made = compiled(VISION, base=base_file(tmp_path, keys))
    assert {name for name, value in keys.items() if made.merged[P + name] != value} == {
        "root.queues",
        "root.default.capacity",
    }
    assert gpus(made) == {"root.default": 32, "root.vision": 24}
    assert made.shared == ["root.default"]


def test_a_queue_under_an_absolute_parent_must_fit_in_it(tmp_path):
    base = base_file(tmp_path, ABSOLUTE)
    assert gpus(compiled({"a": {"replicas": 6, "queue": "eng.a"}}, base=base))["root.default"] == 56
    larger = {"a": {"replicas": 7, "queue": "eng.a"}}
    assert "in root.eng are guaranteed 9 GPUs, and root.eng has 8 GPUs" in refusal(larger, base=base)
    raised = compiled(larger, base=base, queues={"eng": {"guarantee": {"gpus": 9}}})
    assert gpus(raised) == {"root.default": 55, "root.eng": 9, "root.eng.a": 7}


def test_shares_are_refused_or_converted_when_asked(tmp_path):
    base = base_file(tmp_path, SHARES)
    assert "base.xml:4: base: root.eng: a percentage or weight" in refusal(VISION, base=base)
    assert "Set convert: true" in refusal(VISION, base=base)
    converted = compiled(VISION, base=base, convert=True)
    assert gpus(converted) == {"root.default": 10, "root.eng": 30, "root.vision": 24}


def test_a_converted_parent_holds_its_share_and_the_new_queue(tmp_path):
    base = base_file(tmp_path, SHARES | {"root.eng.queues": "web", "root.eng.web.capacity": "100"})
    made = compiled({"a": {"replicas": 24, "queue": "eng.a"}}, base=base, convert=True)
    assert gpus(made) == {"root.default": 10, "root.eng": 54, "root.eng.web": 30, "root.eng.a": 24}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"root.eng.auto-queue-creation-v2.enabled": "true"}, "creates queues from a template"),
        ({"root.eng.accessible-node-labels.ssd.capacity": "100"}, "has a share of the label ssd"),
        ({"root.eng.capacity": "75%"}, "is no percentage, weight or amount"),
    ],
)
def test_what_cannot_be_converted_is_refused(tmp_path, keys, message):
    assert message in refusal(VISION, base=base_file(tmp_path, SHARES | keys), convert=True)


def test_a_rendered_file_as_the_base_gives_the_same_file(tmp_path):
    workloads = {"a": {"replicas": 4, "queue": "ml.a"}, "b": {"compute_type": "cpu"}}
    options = {"ml": {"submit": {"users": "x"}}, "b": {"default_for": {"users": "y"}}}
    first = compiled(workloads, queues=options).merged
    base = base_file(tmp_path, {name.removeprefix(P): value for name, value in first.items()})
    assert compiled(workloads, queues=options, base=base).merged == first
    grown = compiled(workloads | {"a": {"replicas": 9, "queue": "ml.a"}}, base=base)
    assert gpus(grown)["root.ml"] == 9


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"root.default.max-capacity": "50"}, "Did you mean maximum-capacity?"),
        ({"root.default.user-limit-facter": "2"}, "Did you mean user-limit-factor?"),
        ({"root.old.capacity": "5"}, f"old is not in {P}root.queues"),
        ({"default.state": "RUNNING"}, f"Write {P}root.default.state"),
        ({"root.default.\n  state": "RUNNING"}, "has a space or line break"),
        ({"root.default.capacity": "[memory=4Gi,vcores=1,gpu=1]"}, "Hadoop skips 'gpu'"),
        ({"root.default.capacity": "[memory=4GB,vcores=1]"}, "cannot read memory=4GB"),
        ({"root.default.capacity": "[yarn.io/gpu=1]"}, "with no memory"),
    ],
)
def test_a_mistake_that_hadoop_passes_over_gets_a_warning_with_its_line(tmp_path, keys, message):
    faultless = STOCK | {"resource-calculator": DOMINANT}
    assert compiled(VISION, base=base_file(tmp_path, faultless)).warnings == []
    warning = compiled(VISION, base=base_file(tmp_path, STOCK | keys)).warnings[0]
    assert message in warning.message
    assert Path(warning.source).name in ("base.xml:3", "base.xml:4")


@pytest.mark.parametrize(
    "content",
    [
        "<hunter2/>",
        "<configuration><hunter2/></configuration>",
        '<?xml version="1.0" encoding="hunter2"?><configuration/>',
        XML.replace("<value> </value>", "<value>a&hunter2;</value>"),
        XML.replace("<value> </value>", "<value>a<hunter2</value>"),
        XML.replace(f"{P}root.acl_submit_applications", "password=hunter2"),
        XML.replace(f"{P}root.acl_submit_applications", "password\nhunter2"),
        XML.replace('value="100"', 'value="hunter2"'),
        XML.replace("acl_submit_applications</name><value> ", "state</name><value>hunter2"),
    ],
    ids=range(9),
)
def test_a_mistake_in_a_file_is_given_by_its_place_and_not_quoted(tmp_path, content):
    (tmp_path / "base.xml").write_text(content, encoding="utf-8")
    try:
        problems = compiled(VISION, base=str(tmp_path / "base.xml")).warnings
    except IntentError as error:
        problems = error.problems
    assert "base.xml" in problems[0].source
    assert "hunter2" not in str(problems)


def test_a_final_value_is_not_replaced_by_a_later_one(tmp_path):
    again = f'<property name="{P}root.default.capacity" value="5"/></configuration>'
    text = XML.replace('value="100"', 'value="100" final="true"').replace("</configuration>", again)
    (tmp_path / "base.xml").write_text(text, encoding="utf-8")
    assert read_base(str(tmp_path / "base.xml")).keys[f"{P}root.default.capacity"] == "100"


@pytest.mark.parametrize(
    ("name", "messages"),
    [
        (
            "ambari-bigtop-percent",
            [
                "Did you mean acl_administer_queue",
                f"Write {P}root.default.minimum",
                "root.default changes: one user's limit",
                "resource-calculator becomes",
            ],
        ),
        (
            "submarine-absolute-gpu",
            [
                "user-limit-factor is set again",
                *["skips 'gpu'"] * 4,
                "root.default changes",
                "can now be killed",
            ],
        ),
        ("submarine-mini-percent", []),
    ],
)
def test_the_mistakes_of_real_files_are_found(name, messages):
    found = compiled(VISION, base=str(outside_file(f"capacity-scheduler/{name}.xml"))).warnings
    for warning, message in zip(found, messages, strict=True):
        assert message in warning.message


def test_a_carriage_return_in_a_value_is_written_so_that_it_is_read_back():
    assert ElementTree.fromstring(f"<value>{xml_text('a' + chr(13) + '<b>')}</value>").text == "a\r<b>"
