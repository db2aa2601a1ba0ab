from pulumi_accelerators import Fleet, NodePool, Pod

Fleet.from_file("ml", "accelerators.yaml")
NodePool(
    "system",
    cluster="projects/acme/locations/us-central1/clusters/prod",
    zones=["us-central1-a"],
    machine_type="e2-standard-2",
)
Pod("shell", image="notebook:2", gpu_type="NVIDIA L40S")
