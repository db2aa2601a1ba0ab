// nodejs-sdk writes the TypeScript SDK of a Pulumi schema, with Pulumi's own generator.
//
// It does what `pulumi package gen-sdk --language nodejs` does, without the Node.js language host.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: nodejs-sdk FOLDER < schema.json")
	}
	var spec schema.PackageSpec
	check(json.NewDecoder(os.Stdin).Decode(&spec))
	pkg, problems, err := schema.BindSpec(spec, schema.NewNullLoader(), schema.ValidationOptions{})
	check(err)
	if len(problems) > 0 {
		log.Fatal(problems.Error())
	}
	files, err := nodejs.GeneratePackage("pulumi", pkg, nil, nil, false, nil)
	check(err)
	for name, content := range files {
		path := filepath.Join(os.Args[1], name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, content, 0o644))
	}
}
