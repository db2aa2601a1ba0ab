gke: {cluster: projects/acme/locations/us-central1/clusters/dev}
sagemaker: {role_arn: "arn:aws:iam::123456789012:role/serving-dev"}
max_hourly_cost: 5

# In dev, workloads may take turns on one GPU.
defaults: {isolation: none}
workloads:
  embed: {replicas: 1, max_replicas: 2}
  rerank: {replicas: 1}
  transcribe: {replicas: 1, max_replicas: 1}
  fraud: {replicas: 1}
  backtest: null
