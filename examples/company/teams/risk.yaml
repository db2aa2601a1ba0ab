defaults: {team: risk}
workloads:
  fraud:
    # Its callers are on AWS.
    target: sagemaker
    replicas: 2
    gpu_memory: 10GB
    isolation: hardware
    container: {image: "123456789012.dkr.ecr.us-east-1.amazonaws.com/fraud:4-cu129"}
  backtest:
    compute_type: cpu
    replicas: 0
    max_replicas: 4
    cpus: 3
    memory: 12GiB
    capacity: spot
