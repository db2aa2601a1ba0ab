name: runpod-pods
description: GPU and CPU pods on RunPod
runtime:
  name: python
  options:
    virtualenv: ../../.venv
plugins:
  providers:
    - name: accelerators
      path: ../../.venv/bin
