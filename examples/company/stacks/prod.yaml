gke: {cluster: projects/acme/locations/us-central1/clusters/prod}
sagemaker: {role_arn: "arn:aws:iam::123456789012:role/serving-prod"}

teams:
  search: {max_hourly_cost: 12}
  speech: {max_hourly_cost: 6}
  risk: {max_hourly_cost: 4}
