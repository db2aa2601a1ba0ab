"""The demo stack: everything in accelerators.yaml."""

import pulumi

from pulumi_accelerators import Fleet

fleet = Fleet.from_file("demo", "accelerators.yaml")

pulumi.export("hourly_cost", fleet.hourly_cost)
pulumi.export("gke_scheduling", fleet.outputs["gke"]["scheduling"])
