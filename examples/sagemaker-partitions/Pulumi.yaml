name: sagemaker-partitions
description: Several models on the partitioned GPUs of a SageMaker endpoint
runtime:
  name: python
  options:
    virtualenv: ../../.venv
plugins:
  providers:
    - name: accelerators
      path: ../../.venv/bin
