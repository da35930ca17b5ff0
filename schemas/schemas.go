// Package schemas has the JSON Schemas of clawup.yaml and identity.yaml.
// They are made from the Go types and descriptions.yaml: after a change to either, run `go test ./schemas -run Follow -update`.
package schemas

import "embed"

// Names has each schema by the file that it describes, without .yaml.
var Names = []string{"clawup", "identity"}

//go:embed *.schema.json
var files embed.FS

// Text returns the schema with one of the Names.
func Text(name string) string {
	data, _ := files.ReadFile(name + ".schema.json") // what is embedded can be read
	return string(data)
}
