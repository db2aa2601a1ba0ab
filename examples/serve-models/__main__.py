"""Three open models on GKE, each on the cheapest GPUs that keep up with its load."""

import pulumi

from pulumi_accelerators import GkeNodePools, ServedModel, Workload

# These configs need no network. A Hugging Face id, such as Qwen/Qwen3-32B, works in their place.
gpus = GkeNodePools(
    "models",
    cluster="projects/acme/locations/us-central1/clusters/prod",
    zone="us-central1-a",
    workloads={
        "chat": Workload(
            model=ServedModel(
                name="../models/qwen3-32b", input_tokens=1000, output_tokens=250, time_per_token="50ms"
            ),
            load=20,
            max_load=60,
        ),
        "summarize": Workload(
            model=ServedModel(name="../models/gpt-oss-20b", input_tokens=4000, output_tokens=200), load=2
        ),
        # An embedding model's speed is not estimated. These figures stand for your own measurements.
        "embed": Workload(
            model="../models/all-minilm-l6-v2", load=3000, throughput={"l4": 1200, "a100-40gb/1g.5gb": 700}
        ),
    },
)

pulumi.export("hourly_cost", gpus.hourly_cost)
pulumi.export("scheduling", gpus.scheduling)
pulumi.export("replicas_and_arguments", gpus.allocations)
