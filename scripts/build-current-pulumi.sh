#!/bin/sh
# Builds a current pulumi CLI, the YAML language host and a generator of the TypeScript SDK, for the tests.
# conda-forge has only an older CLI, with the Python host alone.
set -eu
cd "$(dirname "$0")/.."

cli=3.277.0
yaml=1.25.0
prefix="$PWD/.tools/current-pulumi"
if grep -qsx "$cli $yaml" "$prefix/installed"; then exit 0; fi

mkdir -p "$prefix/bin" "$prefix/module"
cp -R scripts/nodejs-sdk "$prefix/module"
cd "$prefix/module"
# `go install` refuses the CLI for its `replace` lines. In one module, the three also share what is compiled.
[ -f go.mod ] || go mod init tools
programs="github.com/pulumi/pulumi/pkg/v3/cmd/pulumi github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml"
go get "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi@v$cli" \
  "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml@v$yaml"
# Inlining and debug information take much of the build's time. The standard library keeps its optimisations.
go build -mod=mod -o "$prefix/bin" -gcflags='all=-l -dwarf=false' -gcflags='std=-dwarf=false' \
  -ldflags="-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v$cli" $programs ./nodejs-sdk
echo "$cli $yaml" >"$prefix/installed"
