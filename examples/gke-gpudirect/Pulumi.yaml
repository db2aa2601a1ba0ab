name: gke-gpudirect
description: Multi-node training with GPUDirect on GKE
runtime:
  name: python
  options:
    virtualenv: ../../.venv
plugins:
  providers:
    - name: accelerators
      path: ../../.venv/bin
