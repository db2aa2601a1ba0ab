#!/bin/sh
# Installs the real programs that the slow tests check this package against, from conda-forge.
set -eu
cd "$(dirname "$0")/.."

prefix="$PWD/.tools/servers"
packages="actionlint etcd kubernetes-client kubernetes-server nodejs=22 opentofu terraform-provider-google"
if grep -qsx "$packages" "$prefix/installed"; then exit 0; fi
if ! conda=$(command -v micromamba || command -v conda); then
  echo "The test servers come from conda-forge: install micromamba or conda first." >&2
  exit 1
fi

"$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge $packages
echo "$packages" >"$prefix/installed"
