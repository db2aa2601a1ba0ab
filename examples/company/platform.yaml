defaults: {target: gke, min_compute_capability: 8.0}

gke: {zone: us-central1-a, stable_selectors: true}
sagemaker: {region: us-east-1}
