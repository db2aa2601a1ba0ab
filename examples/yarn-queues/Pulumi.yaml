name: yarn-queues
description: YARN queues with guaranteed GPUs, as files or applied to a ResourceManager
runtime:
  name: python
  options:
    virtualenv: ../../.venv
plugins:
  providers:
    - name: accelerators
      path: ../../.venv/bin
