name: gke-gpu-sharing
description: MIG, time-sharing and MPS on GKE
runtime:
  name: python
  options:
    virtualenv: ../../.venv
plugins:
  providers:
    - name: accelerators
      path: ../../.venv/bin
