"""Two GPU pods that serve a model, and a CPU pod that serves files."""

import pulumi

from pulumi_accelerators import Container, RunPodPods, Workload

# HTTP ports are open to the internet. Set a key with: pulumi config set --secret apiKey
api_key = pulumi.Config().get_secret("apiKey")

pods = RunPodPods(
    "ml",
    workloads={
        "chat": Workload(
            replicas=2,
            gpu_memory="20GB",
            container=Container(
                image="vllm/vllm-openai:latest",
                command="--model Qwen/Qwen2.5-7B-Instruct --max-model-len 8192",
                env={"VLLM_API_KEY": api_key} if api_key else None,
                ports=["8000/http"],
            ),
        ),
        "files": Workload(
            compute_type="cpu",
            cpus=2,
            container=Container(
                image="python:3.12", command="python -m http.server 8080 -d /srv", ports=["8080/http"]
            ),
        ),
    },
    min_cuda_version="12.4",
    max_fallbacks=2,
)

pulumi.export("chat_urls", pods.urls["chat"])
pulumi.export("types", pods.obtained_types)
pulumi.export("charged_hourly_cost", pods.charged_hourly_cost)
