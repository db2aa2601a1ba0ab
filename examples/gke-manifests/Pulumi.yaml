name: gke-manifests
description: Node pools on GKE, and the Pods on them through pulumi-kubernetes
runtime:
  name: python
  options:
    virtualenv: ../../.venv
plugins:
  providers:
    - name: accelerators
      path: ../../.venv/bin
