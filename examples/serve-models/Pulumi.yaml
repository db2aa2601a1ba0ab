name: serve-models
description: Open models on GKE, sized from their load
runtime:
  name: python
  options:
    virtualenv: ../../.venv
plugins:
  providers:
    - name: accelerators
      path: ../../.venv/bin
