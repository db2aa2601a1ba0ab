"""A Kustomize component that puts the scheduling settings into manifests of the user's own."""

from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.exports.gpu_direct import Json
from pulumi_accelerators.targets.gke.exports.manifests import object_name
from pulumi_accelerators.targets.gke.exports.scheduling import claim_templates, fresh_plan_note, scheduling
from pulumi_accelerators.targets.gke.exports.yaml_text import to_yaml
from pulumi_accelerators.targets.target import Planned

_KINDS = "Deployment|StatefulSet|Job"


def _patches(planned: Planned[GkeArgs], name: str) -> list[Json]:
    placed: Json = dict(scheduling(planned, name))
    # A merge finds a container by its name, which is not known. So the container gets a patch by position.
    path = "/spec/template/spec/containers/0/resources"
    of_container = [{"op": "add", "path": path, "value": placed.pop("resources")}]
    # The selector and the node affinity are replaced, since they may name hardware that is gone.
    replaced = {"$patch": "replace"}
    node_affinity = placed.pop("affinity", {}).get("nodeAffinity")
    placed["nodeSelector"] = replaced | placed["nodeSelector"]
    placed["affinity"] = {"nodeAffinity": node_affinity and replaced | node_affinity}
    of_pod = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "any"}}
    of_pod_spec = {"spec": {"template": {"spec": placed}}}
    target = {"kind": _KINDS, "name": object_name(planned.plan.first_name(name))}
    return [{"target": target, "patch": to_yaml([each])} for each in (of_pod | of_pod_spec, of_container)]


def render(planned: Planned[GkeArgs]) -> str:
    notes = [
        "Save this as kustomization.yaml in a folder of its own, and list that folder under `components`.",
        "It patches the Deployment, StatefulSet or Job that has a workload's name, and its first container.",
        fresh_plan_note(planned, "scheduling"),
    ]
    if claim_templates(planned):
        notes.append("The Pods also need the claim templates that --format kubernetes prints.")
    component = {
        "apiVersion": "kustomize.config.k8s.io/v1alpha1",
        "kind": "Component",
        "patches": [each for name in sorted(planned.plan.placements) for each in _patches(planned, name)],
    }
    return "".join(f"# {note}\n" for note in notes) + to_yaml([component])
