"""Runs `accelerators import`, and then plans what it wrote."""

import json

import yaml

from tests.support.command import accelerators


class Import:
    def __init__(self, folder):
        self._folder = folder

    def __call__(self, *objects, metrics=None, words=()):
        if metrics:
            (self._folder / "metrics.json").write_text(json.dumps(metrics))
            words = (*words, "--metrics", self._folder / "metrics.json")
        return self.text(yaml.safe_dump_all(objects).encode(), *words)

    def text(self, content, *words):
        result = accelerators("import", *words, stdin=content)
        assert result.status == 0, result.err
        self.out, self.err, self.intent = result.out, result.err, yaml.safe_load(result.out)
        workloads = self.intent["workloads"]
        # A model would be read from Hugging Face.
        if not any("model" in each for each in workloads.values()):
            (self._folder / "imported.yaml").write_text(self.out)
            planned = accelerators("plan", self._folder / "imported.yaml", "--json")
            assert planned.status == 0, planned.err
            self.plan = planned.json
        return workloads

    def slots(self):
        return slots_in(self.plan)


def slots_in(plan):
    keys = ("gpu", "partition", "gpus", "replicas")
    return {
        name: [tuple(map(a.get, keys)) for a in each["allocations"]]
        for name, each in plan["workloads"].items()
    }
