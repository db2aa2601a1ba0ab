"""Plans made as the plugin makes them: each starts from the stored form of the one before."""

import json

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.plan.storage import dump_plan, load_plan
from pulumi_accelerators.planner.planner import fresh_saving, make_plan
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.models import local_models
from pulumi_accelerators.targets.plan_inputs import StatedWorkloads

OPTIONS = {"gke": {}, "sagemaker": {"region": "us-east-1"}, "runpod": {}}
SECTIONS = OPTIONS | {"gke": {"cluster": "projects/acme/locations/us-central1/clusters/prod"}}


def request_for(
    target, workloads, prices=None, rows=None, options=None, catalog=None, section=None, **stated
):
    """`section` has the component's arguments that say what it may buy, such as `quota`."""
    if section is not None:
        described = registry.target(target)
        stated["supply"] = parse(described.args, SECTIONS[target] | section).supply()
    checked = parse(StatedWorkloads, {"workloads": workloads}).workloads
    return Request(
        models=local_models(checked),
        workloads={name: workload.effective() for name, workload in checked.items()},
        catalog=catalog or Catalog(rows or {}, prices or {}),
        make_market=registry.target(target).purchasing.market,
        options=OPTIONS[target] | (options or {}),
        **stated,
    )


def from_state(target, stored):
    # The engine gives every number back as a float.
    return load_plan(
        json.loads(json.dumps(stored), parse_int=float), registry.target(target).purchasing.details
    )


def positions(plan):
    """By workload: its pool and partition, and how that pool is made."""
    return {
        name: (each.pool, each.partition, plan.offer(each).hardware, plan.offer(each).shape.carving)
        for name, each in plan.allocations()
    }


class Deployment:
    def __init__(self, target="gke", plan=None):
        self.target, self.plan = target, plan

    def up(self, workloads, **stated):
        self.request = request_for(self.target, workloads, **stated)
        outcome = make_plan(self.request, self.plan)
        self.warnings, self.lower_bound = [str(w) for w in outcome.warnings], outcome.lower_bound
        self.plan = from_state(self.target, dump_plan(outcome.plan))
        assert self.plan == outcome.plan
        assert make_plan(self.request, self.plan).plan == self.plan
        return self.plan

    def saving(self):
        return fresh_saving(self.request, self.plan)

    def pool_id(self, name):
        return self.plan.placements[name].preferred.pool

    def pool(self, name):
        return self.plan.pools[self.pool_id(name)]

    def spread(self, name):
        """For each of the workload's pools: its capacity type, and the replicas that are counted there."""
        return [
            (self.plan.offer(each).terms.bought_as, each.replicas, each.max_replicas)
            for each in self.plan.placements[name].allocations
        ]

    def positions(self):
        return positions(self.plan)


def fresh(target, workloads, **stated):
    deployment = Deployment(target)
    deployment.up(workloads, **stated)
    return deployment
