#!/bin/sh
# Builds a current pulumi CLI, the YAML language host and a generator of the TypeScript SDK, for the tests.
# conda-forge has only an older CLI, with the Python host alone.
set -eu
prefix="$(cd "$(dirname "$0")/.." && pwd)/.tools/current-pulumi"
# `go install` refuses the CLI for its `replace` lines. In one module, the three also share what is compiled.
cd "$(dirname "$0")/current-pulumi"

sources=$(cat go.mod nodejs-sdk/main.go | cksum)
if grep -qsx "$sources" "$prefix/installed"; then exit 0; fi

mkdir -p "$prefix/bin"
version=$(go list -m -f '{{.Version}}' github.com/pulumi/pulumi/pkg/v3)
# Inlining and debug information take much of the build's time. The standard library keeps its optimisations.
go build -o "$prefix/bin" -gcflags='all=-l -dwarf=false' -gcflags='std=-dwarf=false' \
  -ldflags="-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$version" tool ./nodejs-sdk
echo "$sources" >"$prefix/installed"
