"""Apache Hadoop's own ResourceManager and NodeManager, from Maven Central, on loopback."""

import contextlib
import functools
import json
import os
import shutil
import ssl
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import httpx

from tests.support.ports import free_port
from tests.support.programs import missing

VERSION = "3.4.2"
ADMIN = "admin"
GPU = "yarn.io/gpu"
NODE = {"gpus": 64, "cpus": 256, "memory": "1TiB"}
LABELLED_NODE = {"gpus": 16, "cpus": 64, "memory": "256GiB"}
CALCULATOR = {
    "yarn.scheduler.capacity.resource-calculator": (
        "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
    )
}
SEED = CALCULATOR | {
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": "100",
}
EMR_KEYS = {
    f"yarn.scheduler.capacity.{path}.accessible-node-labels{name}": value
    for path in ("root", "root.default")
    for name, value in (("", "*"), (".CORE.capacity", "100"))
}
"""What EMR's guide says that it sets, before a cluster's configurations are laid over it."""

_JAVA = [
    "java",
    "-Xmx384m",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Djava.net.preferIPv4Stack=true",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
]
_LOG4J = """\
log4j.rootLogger=WARN,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
"""
RM_PORTS = ("address", "scheduler.address", "resource-tracker.address", "admin.address", "webapp.address")


def wait_until(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.25)
    return result


def free_address():
    return f"127.0.0.1:{free_port()}"


def site_xml(properties):
    rows = (
        f"<property><name>{escape(name)}</name><value>{escape(str(value))}</value></property>"
        for name, value in properties.items()
    )
    return f"<configuration>{''.join(rows)}</configuration>"


@functools.cache
def classpath(version):
    for program in ("java", "mvn"):
        if not shutil.which(program):
            missing(f"{program} is needed to run Hadoop's ResourceManager")
    with tempfile.TemporaryDirectory() as folder:
        jars = Path(folder, "classpath")
        pom = Path(__file__).with_name("pom.xml")
        options = [f"-Dhadoop.version={version}", f"-Dmdep.outputFile={jars}"]
        subprocess.run(
            ["mvn", "-B", "-q", "-f", pom, *options, "dependency:build-classpath"],
            env=os.environ | {"MAVEN_OPTS": "-XX:TieredStopAtLevel=1"},
            check=True,
        )
        return jars.read_text()


@functools.cache
def _tls():
    """Without one to share, httpx loads the authorities for each request."""
    return ssl.create_default_context()


@dataclass(frozen=True)
class Cluster:
    url: str
    folder: Path
    version: str

    def ask(self, method, path, user=ADMIN, **request):
        return httpx.request(
            method,
            f"{self.url}/ws/v1/cluster/{path}",
            params={"user.name": user},
            headers={"Accept": "application/json"} | request.pop("headers", {}),
            timeout=120,
            trust_env=False,
            verify=_tls(),
            **request,
        )

    def get(self, path):
        return json.loads(self.ask("GET", path).raise_for_status().text.replace('":INF', '":Infinity'))

    def stored(self):
        return {each["name"]: each["value"] for each in self.get("scheduler-conf")["property"]}

    def put(self, keys, path="scheduler-conf"):
        """Changes keys as someone else would. None deletes one. Returns the reply."""
        values = {name: "" if v is None else f"<value>{escape(v)}</value>" for name, v in keys.items()}
        entries = "".join(f"<entry><key>{name}</key>{value}</entry>" for name, value in values.items())
        return self.ask(
            "POST" if path.endswith("validate") else "PUT",
            path,
            content=f"<sched-conf><global-updates>{entries}</global-updates></sched-conf>",
            headers={"Content-Type": "application/xml"},
        )

    def change(self, keys):
        reply = self.put(keys)
        assert reply.is_success, reply.text

    def queues(self):
        found = [("root", self.get("scheduler")["scheduler"]["schedulerInfo"])]
        for path, queue in found:
            below = (queue.get("queues") or {}).get("queue", [])
            found += [(f"{path}.{child['queueName'].rpartition('.')[2]}", child) for child in below]
        return dict(found)

    def submit(self, queue, user=ADMIN):
        """An application that waits for a master which never comes. Its id, or None if it is refused."""
        id = self.ask("POST", "apps/new-application", user).raise_for_status().json()["application-id"]
        body = {"application-id": id, "queue": queue, "unmanaged-AM": True, "am-container-spec": {}}
        reply = self.ask("POST", "apps", user, json=body)
        if reply.is_success:
            wait_until(lambda: self.application(id)["state"] in ("ACCEPTED", "FAILED"), "a verdict")
            return id if self.application(id)["state"] == "ACCEPTED" else None
        assert "permission" in reply.text, reply.text
        return None

    def application(self, id):
        return self.get(f"apps/{id}")["app"]

    def kill_applications(self):
        def none_left():
            found = (self.get("apps")["apps"] or {}).get("app", [])
            left = [each["id"] for each in found if each["state"] not in ("KILLED", "FAILED", "FINISHED")]
            for id in left:
                self.ask("PUT", f"apps/{id}/state", json={"state": "KILLED"}).raise_for_status()
            return not left and not any(queue.get("numApplications") for queue in self.queues().values())

        wait_until(none_left, "applications to end")

    def reset(self, seed):
        """Back to the keys in `seed`."""
        self.kill_applications()
        extra = [path for path in self.queues() if path not in ("root", "root.default")]
        self.change({f"yarn.scheduler.capacity.{path}.state": "STOPPED" for path in extra})
        self.change(dict.fromkeys(self.stored()) | seed)

    def load(self, keys):
        """Gives new queues of these keys alone, as a restart would."""
        prefix = "yarn.scheduler.capacity.root."
        between = {f"{prefix}queues": "between", f"{prefix}between.capacity": "100"}
        # A queue that stays would keep its state and its largest container, so all of them go first.
        for wanted in (between, keys):
            paths = [path for path in self.queues() if path != "root"]
            self.change({f"yarn.scheduler.capacity.{path}.state": "STOPPED" for path in paths})
            self.change(dict.fromkeys(self.stored()) | CALCULATOR | wanted)

    def label_node(self, node, *labels):
        body = {"nodeToLabels": [{"nodeId": node, "labels": labels}]}
        self.ask("POST", "replace-node-to-labels", json=body).raise_for_status()

    @contextlib.contextmanager
    def greedy(self, *asks):
        """One user's applications, each as queue:containers:MiB:vcores:GPUs."""
        if not (self.folder / "GreedyApplication.class").exists():
            source = Path(__file__).with_name("GreedyApplication.java")
            compiler = ("com.sun.tools.javac.Main", "-proc:none", "-d", self.folder, source)
            subprocess.run(self.java(*compiler), check=True)
        log = self.folder / f"greedy-{time.monotonic_ns()}.log"
        with log.open("w") as output:
            process = subprocess.Popen(self.java("GreedyApplication", *asks), stdout=output, stderr=output)
        try:
            wait_until(lambda: "asked" in log.read_text() or process.poll() is not None, "the applications")
            assert process.poll() is None, log.read_text()
            yield log
        finally:
            process.kill()
            process.wait()
            self.kill_applications()

    def java(self, *arguments):
        jars = f"{self.folder}{os.pathsep}{classpath(self.version)}"
        return [*_JAVA, f"-Duser.home={self.folder}", "-cp", jars, *arguments]


def amounts(resource):
    """(MiB, vcores, GPUs) of a resource in a reply."""
    named = {each["name"]: each["value"] for each in resource["resourceInformations"]["resourceInformation"]}
    return resource["memory"], resource["vCores"], named.get(GPU, 0)


def capacity(queue, kind, label=""):
    """`kind` is one of effectiveMin, effectiveMax, configuredMin and configuredMax."""
    partitions = {each["partitionName"]: each for each in queue["capacities"]["queueCapacitiesByPartition"]}
    return amounts(partitions[label][f"{kind}Resource"]) if label in partitions else (0, 0, 0)


@contextlib.contextmanager
def daemon(cluster, main, ready):
    log = cluster.folder / f"{main.rpartition('.')[2]}.log"
    with log.open("w") as output:
        process = subprocess.Popen(cluster.java(main), stdout=output, stderr=output, cwd=cluster.folder)

    def started():
        assert process.poll() is None, log.read_text()[-4000:]
        with contextlib.suppress(httpx.HTTPError):
            return ready()

    try:
        wait_until(started, main)
        yield
    finally:
        process.kill()
        process.wait()


def _yarn_site(folder):
    return {
        **{f"yarn.resourcemanager.{port}": free_address() for port in RM_PORTS},
        "yarn.resourcemanager.hostname": "127.0.0.1",
        "yarn.resourcemanager.bind-host": "127.0.0.1",
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
        "yarn.scheduler.configuration.store.class": "memory",
        "yarn.scheduler.maximum-allocation-mb": 262144,
        "yarn.scheduler.maximum-allocation-vcores": 64,
        "yarn.acl.enable": "true",
        "yarn.admin.acl": ADMIN,
        "yarn.resource-types": GPU,
        "yarn.nodemanager.hostname": "127.0.0.1",
        "yarn.nodemanager.bind-host": "127.0.0.1",
        "yarn.nodemanager.address": free_address(),
        "yarn.nodemanager.localizer.address": free_address(),
        "yarn.nodemanager.webapp.address": free_address(),
        "yarn.nodemanager.local-dirs": folder / "local",
        "yarn.nodemanager.log-dirs": folder / "logs",
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "yarn.nodemanager.container-monitor.enabled": "false",
        "yarn.nodemanager.resource.memory-mb": 1024 * 1024,
        "yarn.nodemanager.resource.cpu-vcores": NODE["cpus"],
        # With no resource plugin, the node advertises these GPUs without looking for devices.
        f"yarn.nodemanager.resource-type.{GPU}": NODE["gpus"],
    }


@contextlib.contextmanager
def hadoop(folder, *, version=VERSION, scheduler_xml=None, yarn_site=None, core_site=None, node=True):
    """Runs a ResourceManager and, with `node`, one NodeManager the size of `NODE`."""
    site = _yarn_site(folder) | (yarn_site or {})
    (folder / "yarn-site.xml").write_text(site_xml(site))
    (folder / "core-site.xml").write_text(site_xml({"hadoop.tmp.dir": folder / "tmp"} | (core_site or {})))
    (folder / "capacity-scheduler.xml").write_text(scheduler_xml or site_xml(SEED), encoding="utf-8")
    (folder / "log4j.properties").write_text(_LOG4J)
    cluster = Cluster(f"http://{site['yarn.resourcemanager.webapp.address']}", folder, version)
    server = "org.apache.hadoop.yarn.server"

    def answers():
        reply = cluster.ask("GET", "info")
        return reply.status_code == 401 or '"STARTED"' in reply.text

    def has_node():
        return cluster.get("metrics")["clusterMetrics"]["totalMB"]

    with contextlib.ExitStack() as running:
        running.enter_context(daemon(cluster, f"{server}.resourcemanager.ResourceManager", answers))
        if node:
            running.enter_context(daemon(cluster, f"{server}.nodemanager.NodeManager", has_node))
        yield cluster


@contextlib.contextmanager
def labelled_node(cluster, label):
    """Runs one more NodeManager, the size of `LABELLED_NODE`, with a new label."""
    folder = cluster.folder / label
    folder.mkdir()
    properties = ElementTree.parse(cluster.folder / "yarn-site.xml").getroot()
    site = {each.findtext("name"): each.findtext("value") for each in properties}
    site |= {name: value for name, value in _yarn_site(folder).items() if ".nodemanager." in name} | {
        "yarn.nodemanager.resource.memory-mb": 256 * 1024,
        "yarn.nodemanager.resource.cpu-vcores": LABELLED_NODE["cpus"],
        f"yarn.nodemanager.resource-type.{GPU}": LABELLED_NODE["gpus"],
    }
    (folder / "yarn-site.xml").write_text(site_xml(site))
    for name in ("core-site.xml", "log4j.properties"):
        shutil.copy(cluster.folder / name, folder)
    port = site["yarn.nodemanager.address"].rpartition(":")[2]

    def node_ids():
        return [
            each["id"] for each in cluster.get("nodes")["nodes"]["node"] if each["id"].endswith(f":{port}")
        ]

    main = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
    with daemon(Cluster(cluster.url, folder, cluster.version), main, node_ids):
        cluster.ask("POST", "add-node-labels", json={"nodeLabelInfo": [{"name": label}]}).raise_for_status()
        cluster.label_node(node_ids()[0], label)
        yield
