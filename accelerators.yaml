# yaml-language-server: $schema=docs/accelerators.schema.json
workloads:
  chat:
    target: gke
    model: {name: examples/models/qwen2.5-7b-instruct, input_tokens: 1000, output_tokens: 250, time_per_token: 50ms}
    load: 10
  speech: {target: gke, replicas: 14, gpu_memory: 4GB, accelerators: a100}
  embed: {target: gke, replicas: 8, gpu_memory: 5GB, isolation: none}
  rerank:
    target: sagemaker
    replicas: 8
    gpu_memory: 18GB
    accelerators: a100
    container: {image: 123456789012.dkr.ecr.us-east-1.amazonaws.com/rerank:3}
  classify:
    target: sagemaker
    replicas: 16
    gpu_memory: 8GB
    accelerators: a100
    container: {image: 123456789012.dkr.ecr.us-east-1.amazonaws.com/classify:1}
  vision: {target: yarn, queue: ml.vision, replicas: 16, max_replicas: 32, cpus: 8, memory: 32GiB}
  notebook: {target: runpod, gpu_memory: 20GB, container: {image: registry.example.com/notebook:2}}

gke: {cluster: projects/acme/locations/us-central1/clusters/prod, zone: us-central1-a}
sagemaker: {region: us-east-1, role_arn: "arn:aws:iam::123456789012:role/serving"}
yarn: {hadoop_version: 3.4.2, cluster: {gpus: 64, cpus: 1024, memory: 4TiB}}
runpod: {}
