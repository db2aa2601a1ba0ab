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
