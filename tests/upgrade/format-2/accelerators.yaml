workloads:
  chat: {target: gke, replicas: 14, max_replicas: 21, gpu_memory: 4GB, accelerators: a100}
  embed: {target: gke, replicas: 8, gpu_memory: 5GB, isolation: none}
  speech: {target: gke, replicas: 3, gpu_share: 25%, isolation: process, pin: {sharing: mps}}
  pretrain: {target: gke, replicas: 2, gpus: 8, accelerators: h200, gpu_direct: true, capacity: spot}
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
  labels: {team: ml}
  taints: ["team=ml:NoSchedule"]
sagemaker: {region: us-east-1, role_arn: "arn:aws:iam::123456789012:role/serving", tags: {team: ml}}
yarn:
  hadoop_version: 3.4.2
  cluster: {gpus: 64, cpus: 1024, memory: 4TiB}
  queues: {ml: {submit: {groups: ml}}}
runpod: {}
prices: {ml.p5.4xlarge: 8.60}
