"""Intents for YARN, from plain mappings."""

from types import SimpleNamespace

import pytest

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.targets.target import Planned
from pulumi_accelerators.targets.yarn.args import YarnArgs
from pulumi_accelerators.targets.yarn.planning.settings import compile_queues
from tests.support.driver import Driver
from tests.targets.yarn.hadoop.servers import ADMIN, NODE, VERSION, site_xml

TREE = "accelerators:yarn:QueueTree"
P = "yarn.scheduler.capacity."


def compiled(workloads, **args):
    args = parse(YarnArgs, {"hadoop_version": VERSION, "cluster": NODE} | args)
    return compile_queues(Planned(args, {name: parse(Workload, w) for name, w in workloads.items()}, Plan()))


def refusal(workloads, **args):
    with pytest.raises(IntentError) as caught:
        compiled(workloads, **args)
    return str(caught.value)


def base_file(folder, keys):
    """`keys` are written without their common prefix."""
    path = folder / "base.xml"
    path.write_text(site_xml({P + name: value for name, value in keys.items()}).replace("<pro", "\n<pro"))
    return str(path)


def tree_inputs(url, workloads, **args):
    """What YarnQueues gives its QueueTree."""
    made = compiled(workloads, **args)
    own = {"queues": made.queues, "shared": made.shared, "settings": made.settings, "mappings": made.mappings}
    return {"url": url, "user": ADMIN, **own}


def tree_driver(name="subject"):
    """As in the sandbox: only loopback is reached, and waits are short."""
    return Driver(TREE, SimpleNamespace(url="http://127.0.0.1"), name)
