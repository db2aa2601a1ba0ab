"""Two GPU teams that borrow from each other, a lab that only borrows, and a CPU queue."""

import pulumi

from pulumi_accelerators import QueueOptions, Workload, YarnQueues

# To apply the queues as well: pulumi config set url http://rm.example.com:8088, and user for a YARN admin.
config = pulumi.Config()

queues = YarnQueues(
    "hadoop",
    hadoop_version="3.4.2",
    cluster={"gpus": 64, "cpus": 1024, "memory": "4TiB"},
    workloads={
        "vision": Workload(replicas=16, max_replicas=32, cpus=8, memory="32GiB", queue="ml.vision"),
        "speech": Workload(replicas=4, max_replicas=8, gpus=2, cpus=16, memory="64GiB", queue="ml.speech"),
        "lab": Workload(replicas=0, max_replicas=8, cpus=4, memory="16GiB", queue="ml.lab"),
        "etl": Workload(compute_type="cpu", replicas=40, max_replicas=100, cpus=4, memory="16GiB"),
    },
    queues={
        "ml": QueueOptions(ceiling={"gpus": 48}, submit={"groups": ["ml"]}, admins={"groups": ["platform"]}),
        "etl": QueueOptions(default_for={"users": ["airflow"]}, applications=10),
    },
    url=config.get("url"),
    user=config.get("user"),
)

pulumi.export("capacity_scheduler_xml", queues.capacity_scheduler_xml)
pulumi.export("yarn_site", queues.yarn_site)
pulumi.export("resource_types", queues.resource_types)
pulumi.export("vision_spark", queues.spark["vision"])
