#!/bin/sh
# Links a pulumi CLI into .venv/bin, unless PATH already has one.
set -eu
cd "$(dirname "$0")/.."
if command -v pulumi >/dev/null || [ -x .venv/bin/pulumi ]; then exit 0; fi

prefix="$PWD/.tools/pulumi"
if conda=$(command -v micromamba || command -v conda); then
  # pulumi-sdk-python is the language host. The SDK itself comes from pip.
  "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge --no-deps \
    pulumi-core pulumi-sdk-python
else
  .venv/bin/python -c 'import sys; from pulumi.automation import PulumiCommand; PulumiCommand.install(root=sys.argv[1])' "$prefix"
fi
ln -sf "$prefix"/bin/pulumi* .venv/bin/
