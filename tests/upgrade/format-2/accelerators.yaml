workloads:
  chat: {target: gke, replicas: 14, max_replicas: 21, gpu_memory: 4GB, accelerators: a100}
  embed: {target: gke, replicas: 8, gpu_memory: 5GB, isolation: none}
  speech: {target: gke, replicas: 3, gpu_share: 25%, isolation: process, pin: {sharing: mps}}
  pretrain: {target: gke, replicas: 2, gpus: 8, accelerators: h200, gpu_direct: true, capacity: spot}
  assistant:
    target: gke
    team: search
    renamed_from: helper
    model: {name: qwen2.5-7b-instruct, input_tokens: 1000, output_tokens: 250, time_per_token: 50ms}
    load: 10
    max_load: 30
  ranker: {target: gke, team: search, load: 900, throughput: {l4: 140, a100-80gb/1g.10gb: 95}, split: true}
  spread: {target: gke, replicas: 5, accelerators: l4, capacity: [reserved, spot, on-demand]}
  web: {target: gke, compute_type: cpu, replicas: 0, max_replicas: 4}
  rerank:
    target: sagemaker
    replicas: 4
    max_replicas: 8
    gpu_memory: 18GB
    accelerators: a100
    container: {image: 123456789012.dkr.ecr.us-east-1.amazonaws.com/rerank:3, model_data: "s3://models/rerank/"}
  classify:
    target: sagemaker
    replicas: 2
    gpu_memory: 8GB
    container: {image: 123456789012.dkr.ecr.us-east-1.amazonaws.com/classify:1, env: {TOKEN: dummy}}
  vision: {target: yarn, queue: ml.vision, replicas: 16, max_replicas: 32, cpus: 8, memory: 32GiB}
  etl: {target: yarn, compute_type: cpu, replicas: 8}
  notebook: {target: runpod, replicas: 2, gpu_memory: 20GB, container: {image: "notebook:2", ports: 8888}}
  prep: {target: runpod, compute_type: cpu, cpus: 4, container: {image: "python:3.12", env: {TOKEN: dummy}}}

gke:
  cluster: projects/acme/locations/us-central1/clusters/prod
  zone: us-central1-a
  quota: {l4: {spot: 2}}
  reservations: {l4-block: {machine: g2-standard-4, count: 2}}
  max_fallbacks: 1
  stable_selectors: true
  per_workload: {assistant: {disk_size_gb: 300}}
  labels: {team: ml}
  taints: ["team=ml:NoSchedule"]
sagemaker: {region: us-east-1, role_arn: "arn:aws:iam::123456789012:role/serving", tags: {team: ml}}
yarn:
  hadoop_version: 3.4.2
  cluster: {gpus: 64, cpus: 1024, memory: 4TiB}
  queues: {ml: {submit: {groups: ml}}}
runpod: {}
prices: {ml.p5.4xlarge: 8.60}
teams: {search: {max_hourly_cost: 200}}
replan: first
max_moves: 3
