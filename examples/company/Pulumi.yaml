name: company
description: The GPUs of three teams, in a dev and a prod stack
runtime:
  name: python
  options:
    virtualenv: ../../.venv
plugins:
  providers:
    - name: accelerators
      path: ../../.venv/bin
