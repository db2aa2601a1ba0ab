"""The demo stack: everything in accelerators.yaml."""

import pulumi

from pulumi_accelerators import Fleet

fleet = Fleet.from_file("demo", "accelerators.yaml")

pulumi.export("hourly_cost", fleet.hourly_cost)
pulumi.export("gke_allocations", fleet.outputs["gke"]["allocations"])
pulumi.export("gke_scheduling", fleet.outputs["gke"]["scheduling"])
pulumi.export("sagemaker_endpoints", fleet.outputs["sagemaker"]["endpoints"])
pulumi.export("yarn_queues", fleet.outputs["yarn"]["capacity_scheduler_xml"])
pulumi.export("runpod_pods", fleet.outputs["runpod"]["pod_ids"])


def summary(outputs, hourly_cost):
    """What `make demo` prints last."""
    deployed = {
        "GKE node pools": outputs["gke"]["node_pools"],
        "SageMaker endpoints": outputs["sagemaker"]["endpoints"],
        "YARN queues": outputs["yarn"]["spark"],
        "RunPod pods": outputs["runpod"]["pod_ids"],
    }
    cost = "an unknown amount" if hourly_cost is None else f"${hourly_cost:,.2f} an hour"
    lines = [f"  {kind} for {', '.join(sorted(names))}" for kind, names in deployed.items() if names]
    return "\n".join([f"Deployed to the sandbox. In real clouds this would cost {cost}.", *lines])


pulumi.export(
    "summary", pulumi.Output.all(fleet.outputs, fleet.hourly_cost).apply(lambda known: summary(*known))
)
