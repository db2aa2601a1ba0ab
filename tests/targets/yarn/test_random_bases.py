"""A base keeps its meaning: Hadoop's own ResourceManager is asked about each queue, before and after.

YARN_RANDOM_BASES sets the number of bases.
"""

import json
import os
import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from pulumi_accelerators.targets.yarn.exports import files
from tests.support.yarn import P, base_file, compiled, tree_driver, tree_inputs
from tests.targets.yarn.bases import LABEL, SIZES, random_base
from tests.targets.yarn.hadoop.servers import (
    EMR_KEYS,
    VERSION,
    amounts,
    capacity,
    hadoop,
    labelled_node,
)

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("hadoop-bases")]

COUNT = int(os.environ.get("YARN_RANDOM_BASES", "15"))
UNCHANGING = ("state", "userLimit", "configuredMaxAMResourceLimit", "orderingPolicyInfo", "queuePriority")


@pytest.fixture(scope="module", params=[VERSION, "3.3.6"])
def two_partitions(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bases")
    site = {"yarn.node-labels.enabled": "true", "yarn.node-labels.fs-store.root-dir": (folder / "l").as_uri()}
    with (
        hadoop(folder, version=request.param, yarn_site=site) as cluster,
        labelled_node(cluster, LABEL),
    ):
        # Hadoop cannot leave legacy mode while it runs, once a key has named a label that it does not know.
        cluster.ask("POST", "add-node-labels", json={"nodeLabelInfo": [{"name": "CORE"}]}).raise_for_status()
        yield cluster


def admitted(lineage, *rights):
    """Hadoop admits whoever a queue or an ancestor does."""
    found = set()
    for acl in (acl for queue in lineage for acl in queue["queueAcls"]["queueAcl"]):
        if acl["accessType"] in rights:
            if acl["accessControlList"] == "*":
                return "everyone"
            for kind, names in enumerate(acl["accessControlList"].split(" ")):
                found |= {(kind, name) for name in names.split(",") if name}
    return found


def observe(cluster, paths):
    """Each queue's limits and access, under the words that a warning has for them."""
    queues, found = cluster.queues(), {}
    for path in paths:
        queue = queues[path]
        lineage = [queues[each] for each in queues if f"{path}.".startswith(f"{each}.")]
        seen = found[path] = {name: queue.get(name) for name in UNCHANGING} | {
            "largest container": amounts(queue["maximumAllocation"]),
            "who administers it": admitted(lineage, "ADMINISTER_QUEUE"),
            "who may submit": admitted(lineage, "ADMINISTER_QUEUE", "SUBMIT_APP"),
            "its labels": set(queue.get("nodeLabels", ())),
            "its default label": queue.get("defaultNodeLabelExpression"),
            "its applications": queue.get("maxApplications"),
        }
        for label in SIZES:
            where = f" on {label}" if label else ""
            guarantee = capacity(queue, "effectiveMin", label)
            ceiling = tuple(
                map(min, SIZES[label], *(capacity(q, "effectiveMax", label) for q in lineage[1:]))
            )
            seen[f"its guarantee{where}"], seen[f"its ceiling{where}"] = guarantee, ceiling
            if factor := queue.get("userLimitFactor"):
                most = [each * factor for each in guarantee] if factor > 0 and guarantee[0] else ceiling
                seen[f"one user's limit{where}"] = tuple(map(min, most, ceiling))
    return found


def is_rounding(aspect, old, new):
    """Hadoop rounds down at each level, in 32-bit floats, and a user's limit is a multiple of the result."""
    if aspect == "its applications":
        return bool(old) == bool(new) and abs(old - new) <= max(old / 100, 1)
    if not aspect.startswith(("its guarantee", "its ceiling", "one user")):
        return False
    slack = (512, 3, 3) if aspect.startswith("one user") else (64, 1, 1)
    return all(abs(a - b) <= most for a, b, most in zip(old, new, slack, strict=True))


def is_told_rightly(aspect, now, text):
    text = text.replace(",", "")
    if aspect == "its applications":
        return is_rounding(aspect, now, int(text.split()[0]))
    if not isinstance(now, tuple):
        return (text == "everyone") == (now == "everyone")
    told = list(now)
    units = {"MiB": (0, 1), "GiB": (0, 2**10), "TiB": (0, 2**20), "vcore": (1, 1), "GPU": (2, 1)}
    for count, unit in re.findall(rf"(\d+) ?({'|'.join(units)})", text):
        told[units[unit][0]] = int(count) * units[unit][1]
    return is_rounding(aspect, now, told)


def unannounced(before, after, warnings, tally):
    for path, old in before.items():
        said = " ".join(each for each in warnings if f"{path} changes: " in each)
        for aspect, was in old.items():
            now = after[path][aspect]
            tally["compared"] += 1
            if aspect.startswith("its ceiling") and was[0] == 0 and "its applications" in old:
                tally["closed"] += 1
                if now[0] >= 1024 and old["its applications"] is not None:
                    yield f"{path}: was closed, and {aspect} is now {now}"
            if was == now or is_rounding(aspect, was, now):
                continue
            if told := re.search(f"{aspect}, from [^;]*? to ([^;.]*)", said):
                tally["warned"] += 1
                if not is_told_rightly(aspect, now, told[1]):
                    yield f"{path}: {aspect} became {now}, and the warning says {told[1]}"
            elif list(before) == ["root.default"] and re.match("its (guarantee|applications)", aspect):
                tally["given up by the only queue"] += 1
            else:
                yield f"{path}: {aspect} went from {was} to {now}"


def exports(made):
    """The scheduler's keys as a cluster would have them from each format."""
    xml = ElementTree.fromstring(files.capacity_scheduler_xml(made))
    dataproc = ((*name.split(":", 1), v) for name, v in files.dataproc_properties(made).items())
    return {
        "xml": {each.findtext("name"): each.findtext("value") for each in xml},
        "dataproc": {name: value for file, name, value in dataproc if file == "capacity-scheduler"},
        "emr": EMR_KEYS | files.emr_configurations(made)[0]["Properties"],
    }


def test_the_queues_of_a_base_keep_their_limits_and_access_or_a_warning_names_the_change(
    two_partitions, tmp_path
):
    cluster, tally, missed = two_partitions, Counter(), []
    for seed in range(COUNT):
        keys, workloads, args = random_base(seed, cluster.version)
        args["base"] = base_file(tmp_path, keys)
        made = compiled(workloads, **args)
        warnings = list(map(str, made.warnings))
        assert not [each for each in warnings if "will not load" in each], seed

        cluster.load({P + name: value for name, value in keys.items()})
        theirs = sorted(cluster.queues().keys() - {"root"})
        before = observe(cluster, theirs)

        driver = tree_driver()
        driver.up(tree_inputs(cluster.url, workloads, **args))
        live = observe(cluster, theirs)
        outcomes = {"live": (live, warnings), "live, by the provider alone": (live, driver.warnings)}
        for name, exported in exports(made).items():
            cluster.load(exported)
            outcomes[name] = (after := observe(cluster, theirs)), warnings
            if (
                exported.get(f"{P}root.default.accessible-node-labels.CORE.capacity") == "100"
                and "root.default" in after
            ):
                # The export leaves a key of EMR that gives default all applications, as it did before.
                after["root.default"]["its applications"] = before["root.default"]["its applications"]
        for name, (after, said) in outcomes.items():
            missed += [f"seed {seed}, {name}: {each}" for each in unannounced(before, after, said, tally)]
        tally["queues"] += len(theirs)
    print(json.dumps(tally))
    assert missed == []
    assert tally["warned"]
    assert tally["closed"]
