import json

import pytest
import yaml
from defusedxml import ElementTree

from tests.support.command import accelerators

INTENT = """\
workloads:
  chat: {replicas: 7, pin: {machine: a2-highgpu-1g, partition: 1g.5gb}, target: gke}
  etl: {replicas: 4, gpus: 1, queue: ml.vision, target: yarn}
gke: {cluster: projects/acme/locations/us-central1/clusters/prod, zone: us-central1-a}
yarn: {hadoop_version: 3.4.2, cluster: {gpus: 8, cpus: 64, memory: 1TiB}}
"""


@pytest.fixture
def render(tmp_path):
    def render(format, intent=INTENT):
        (tmp_path / "a.yaml").write_text(intent)
        return accelerators("render", tmp_path / "a.yaml", "--format", format)

    return render


@pytest.mark.parametrize(
    ("format", "read", "holds"),
    [
        ("kubernetes", lambda text: list(yaml.safe_load_all(text)), "nodeSelector"),
        ("Terraform", json.loads, "google_container_node_pool"),
        ("capacity_scheduler", lambda text: ElementTree.fromstring(text)[0].tag, "root.ml.vision"),
        ("emr", json.loads, "root.ml.vision"),
        ("dataproc", str.splitlines, "root.ml.vision"),
    ],
)
def test_standard_output_holds_the_format_alone(render, format, read, holds):
    result = render(format)
    assert result.status == 0, result.err
    assert read(result.out)
    assert holds in result.out


def test_an_unknown_format_gets_the_nearest(render):
    result = render("teraform")
    assert (result.status, result.out) == (2, "")
    assert "Did you mean 'terraform'" in result.err


def test_a_format_needs_its_targets_section(render):
    result = render("emr", "workloads: {a: {}}\ngke:")
    assert (result.status, result.out) == (2, "")
    assert "has no yarn section" in result.err


def test_a_file_that_cannot_be_planned_prints_nothing(render):
    result = render("terraform", INTENT + "max_hourly_cost: 0.01")
    assert (result.status, result.out) == (2, "")
