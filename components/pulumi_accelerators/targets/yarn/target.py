"""YARN, as the rest of the package sees it."""

from pulumi_accelerators.targets.target import REPLICA_FIELDS, Target
from pulumi_accelerators.targets.yarn.args import YarnArgs
from pulumi_accelerators.targets.yarn.exports.files import FORMATS
from pulumi_accelerators.targets.yarn.exports.queue_changes import queue_changes
from pulumi_accelerators.targets.yarn.planning.settings import pool_settings, warnings

TARGET = Target(
    name="yarn",
    title="YARN",
    args=YarnArgs,
    example_args={"hadoop_version": "3.4.2", "cluster": {"gpus": 64, "cpus": 1024, "memory": "4TiB"}},
    purchasing=None,
    workload_fields=REPLICA_FIELDS | {"queue"},
    pool_settings=pool_settings,
    warnings=warnings,
    formats=FORMATS,
    queue_changes=queue_changes,
)
