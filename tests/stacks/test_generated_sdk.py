"""The plugin's schema and `Construct`, through an SDK that Pulumi generates from them."""

import pytest

from tests.support.stack import SCRIPTS

pytestmark = [pytest.mark.engine, pytest.mark.slow]


def test_a_generated_sdk_deploys_components_that_the_plugin_constructs(stack, sandbox):
    plugin = SCRIPTS / "pulumi-resource-accelerators"
    stack.pulumi("package", "gen-sdk", str(plugin), "--language", "python", "--out", "sdk")
    stack.search_first("PYTHONPATH", stack.folder / "sdk/python")
    # The generated code asks pip's records for its own version.
    record = stack.folder / "sdk/python/pulumi_accelerators_sdk-0.1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: pulumi_accelerators_sdk\nVersion: 0.1.0\n")
    stack.program("""
        import sys
        import pulumi_accelerators_sdk as sdk

        CLUSTER = "projects/acme/locations/us-central1/clusters/prod"
        system = sdk.gke.NodePool(
            "system", cluster=CLUSTER, zones=["us-central1-a"], machine_type="e2-standard-2"
        )
        chat = sdk.WorkloadArgs(replicas=14, gpu_memory="4GB", pin=sdk.PinArgs(partition="1g.5gb"))
        gpus = sdk.gke.GkeNodePools(
            "ml",
            cluster=system.cluster,
            zone="us-central1-a",
            workloads={"chat": chat},
        )
        env = {"TOKEN": pulumi.Output.secret("hunter2")}
        container = sdk.ContainerArgs(image="app:1", ports=["8000/http"], env=env)
        pods = sdk.runpod.RunPodPods("pods", workloads={"web": sdk.WorkloadArgs(container=container)})
        model = sdk.ContainerArgs(image="123456789012.dkr.ecr.us-east-1.amazonaws.com/rank:1")
        sdk.sagemaker.SageMakerEndpoints(
            "models",
            region="us-east-1",
            role_arn="arn:aws:iam::123456789012:role/serving",
            workloads={"rank": sdk.WorkloadArgs(container=model)},
        )
        sdk.yarn.YarnQueues(
            "queues",
            hadoop_version="3.4.2",
            cluster={"gpus": 8, "cpus": 64, "memory": "1TiB"},
            workloads={"etl": sdk.WorkloadArgs(replicas=2)},
        )
        assert "pulumi_accelerators" not in sys.modules
        pulumi.export("selector", gpus.scheduling["chat"].node_selector)
        pulumi.export("cost", gpus.hourly_cost)
        pulumi.export("pods", pods.pod_ids)
    """)
    assert ("create", "NodePool") in {step[:2] for step in stack.changes() if step[2].startswith("ml-")}
    stack.up()
    outputs = stack.outputs()
    assert outputs["selector"]["cloud.google.com/gke-gpu-partition-size"] == "1g.5gb"
    assert outputs["cost"] > 0
    assert len(outputs["pods"]["web"]) == 1
    assert "hunter2" not in stack.pulumi("stack", "export")
    assert stack.changes() == []
    stack.destroy()
    assert sandbox.existing() == []
