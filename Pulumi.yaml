name: accelerators-demo
description: One intent file, deployed to GKE, SageMaker, YARN and RunPod
runtime:
  name: python
  options:
    virtualenv: .venv
plugins:
  providers:
    - name: accelerators
      path: .venv/bin
