import pytest

from tests.targets.yarn.hadoop.servers import SEED, hadoop

_PREEMPTION = "yarn.resourcemanager.monitor.capacity.preemption"


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hadoop")
    site = {
        "yarn.resourcemanager.scheduler.monitor.enable": "true",
        f"{_PREEMPTION}.monitoring_interval": 300,
        f"{_PREEMPTION}.max_wait_before_kill": 300,
        f"{_PREEMPTION}.natural_termination_factor": 1,
        "yarn.node-labels.enabled": "true",
        "yarn.node-labels.fs-store.root-dir": (folder / "labels").as_uri(),
    }
    with hadoop(folder, yarn_site=site) as running:
        label = {"nodeLabelInfo": [{"name": "fast"}]}
        running.ask("POST", "add-node-labels", json=label).raise_for_status()
        yield running


@pytest.fixture
def cluster(shared_cluster):
    """A real ResourceManager with one node, and no queue but `default`."""
    shared_cluster.reset(SEED)
    return shared_cluster
