"""Plans made as the plugin makes them: each starts from the stored form of the one before."""

import json

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.planner.plan import Request, dump_plan, load_plan
from pulumi_accelerators.planner.planner import fresh_saving, make_plan
from pulumi_accelerators.targets import registry

OPTIONS = {"gke": {}, "sagemaker": {"region": "us-east-1"}, "runpod": {}}


def shop(target, workloads, prices=None, rows=None, options=None, **stated):
    catalog, options = Catalog(rows or {}, prices or {}), OPTIONS[target] | (options or {})
    request = Request(workloads=workloads, options=options, **stated)
    return request, registry.target(target).market(options, catalog), catalog


class Deployment:
    def __init__(self, target="gke"):
        self.target, self.plan = target, None

    def up(self, workloads, **stated):
        self._shop = shop(self.target, workloads, **stated)
        outcome = make_plan(*self._shop, self.plan)
        self.warnings, self.lower_bound = [str(w) for w in outcome.warnings], outcome.lower_bound
        # The engine gives every number back as a float.
        self.plan = load_plan(json.loads(json.dumps(dump_plan(outcome.plan)), parse_int=float))
        assert self.plan == outcome.plan
        assert make_plan(*self._shop, self.plan).plan == self.plan
        return self.plan

    def saving(self):
        return fresh_saving(*self._shop, self.plan)

    def pool(self, name):
        return self.plan.pools[self.plan.placements[name].pool]

    def homes(self):
        return {
            name: (
                placed.pool,
                placed.partition,
                self.pool(name).offer.hardware,
                self.pool(name).offer.carving,
            )
            for name, placed in self.plan.placements.items()
        }


def fresh(target, workloads, **stated):
    deployment = Deployment(target)
    deployment.up(workloads, **stated)
    return deployment
