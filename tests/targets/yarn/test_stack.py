"""The real `pulumi` CLI against Hadoop's own ResourceManager."""

import subprocess

import pytest

from pulumi_accelerators.report.preview import Preview
from pulumi_accelerators.report.review import Review
from tests.support.yarn import P
from tests.targets.yarn.hadoop.servers import ADMIN, NODE, SEED, VERSION, capacity, wait_until

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.xdist_group("hadoop")]


def test_the_life_of_a_tree(stack, cluster):
    def write(**workloads):
        stack.program(f"""
            from pulumi_accelerators import YarnQueues

            queues = YarnQueues(
                "yarn",
                hadoop_version={VERSION!r},
                cluster={NODE!r},
                url=pulumi.Output.secret({cluster.url!r}),
                user={ADMIN!r},
                workloads={workloads!r},
            )
            pulumi.export("spark", queues.spark)
        """)

    def effective():
        return {p: capacity(q, "effectiveMin") for p, q in cluster.queues().items() if p != "root"}

    vision = {"replicas": 16, "max_replicas": 32, "cpus": 4, "memory": "16GiB", "queue": "ml.vision"}
    etl = {"compute_type": "cpu", "replicas": 8}
    write(vision=vision, etl=etl)
    stack.up()
    assert effective() == {
        "root.ml": (262144, 64, 16),
        "root.ml.vision": (262144, 64, 16),
        "root.etl": (16384, 8, 0),
        "root.default": (770048, 184, 48),
    }
    assert capacity(cluster.queues()["root.ml.vision"], "effectiveMax")[2] == 32
    assert {op for op, *_ in stack.changes("--refresh")} <= {"refresh"}

    # A resize, and a leaf that becomes a parent.
    vision, etl = vision | {"replicas": 20}, etl | {"queue": "etl.daily"}
    write(vision=vision, etl=etl)
    [step] = [s for s in Preview.model_validate(stack.preview()).steps if s.type.endswith("QueueTree")]
    assert 'queues["root.ml.vision"].capacity' in step.detailed_diff
    said = {change.queue: change for change in Review(None, steps=[step]).queues}
    assert said["root.ml.vision"].before.startswith("16 GPUs")
    assert said["root.ml.vision"].after.startswith("20 GPUs")
    assert said["root.etl.daily"].before is None
    stack.up()
    resized = {
        "root.ml": (327680, 80, 20),
        "root.ml.vision": (327680, 80, 20),
        "root.etl": (16384, 8, 0),
        "root.etl.daily": (16384, 8, 0),
        "root.default": (704512, 168, 44),
    }
    assert effective() == resized

    cluster.change({f"{P}root.ml.vision.capacity": "[memory=1024,vcores=1,yarn.io/gpu=1]"})
    assert "1 updated" in stack.up("--refresh")
    assert effective() == resized

    application = cluster.submit("daily")
    write(vision=vision)
    with stack.start("up", "--yes", "--skip-preview") as up:
        try:
            wait_until(lambda: cluster.queues()["root.etl.daily"]["state"] == "DRAINING", "the stop")
            with pytest.raises(subprocess.TimeoutExpired):
                up.wait(2)
            assert cluster.application(application)["state"] == "ACCEPTED"
        finally:
            cluster.kill_applications()
        output = up.stdout.read()
    assert up.returncode == 0, output
    assert effective().keys() == {"root.ml", "root.ml.vision", "root.default"}
    assert cluster.url not in stack.pulumi("stack", "export")

    stack.destroy()
    assert cluster.stored() == SEED
    assert effective() == {"root.default": (1048576, 256, 64)}


def test_a_component_renamed_by_alias_keeps_its_queues_from_a_new_one_of_its_old_name(stack, cluster):
    def up(*components):
        section = f"hadoop_version={VERSION!r}, cluster={NODE!r}, url={cluster.url!r}, user={ADMIN!r}"
        lines = (f"YarnQueues({each}, {section})" for each in components)
        stack.program("\n".join(["from pulumi_accelerators import YarnQueues", *lines]))
        stack.up()
        return cluster.queues().keys() - {"root", "root.default"}

    vision = "queues={'vision': {'guarantee': {'gpus': 4}}}"
    up(f"'ml', {vision}")
    up(f"'legacy', pulumi.ResourceOptions(aliases=[pulumi.Alias(name='ml')]), {vision}")
    assert up(f"'legacy', {vision}", "'ml', workloads={'chat': {}}") == {"root.vision", "root.chat"}
    assert up(f"'legacy', {vision}") == {"root.vision"}
    stack.destroy()
    assert cluster.stored() == SEED
