"""A deployed intent file, and the real CLI's previews of edits to it."""

import json

import yaml

PROGRAM = """
    from pulumi_accelerators import Fleet

    pulumi.export("hourly_cost", Fleet.from_file("ml", "accelerators.yaml").hourly_cost)
"""
GKE = {"cluster": "projects/acme/locations/us-central1/clusters/prod", "zone": "us-central1-a"}
SAGEMAKER = {"region": "us-east-1", "role_arn": "arn:aws:iam::123456789012:role/serving"}
IMAGE = "123456789012.dkr.ecr.us-east-1.amazonaws.com/models:1"


def patched(base, patch):
    """As JSON Merge Patch: None takes a key away."""
    if not (isinstance(base, dict) and isinstance(patch, dict)):
        return patch
    merged = base | {key: patched(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}


class Deployed:
    def __init__(self, stack, intent, program=PROGRAM):
        self.stack, self.intent = stack, intent
        stack.program(program)
        self.edit()
        stack.up()

    def edit(self, **patch):
        """Replaces any earlier edit."""
        self.stack.write("accelerators.yaml", yaml.safe_dump(patched(self.intent, patch)))

    def preview(self, *words, fails=False):
        """As the bytes that would be piped to `accelerators report`."""
        return json.dumps(self.stack.preview(*words, fails=fails), indent=4).encode()
