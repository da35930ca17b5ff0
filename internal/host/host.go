// Package host drives one machine over SSH: it prepares the machine, reads what it holds, and switches releases in and out.
// What runs on the machine is in scripts/; what is installed on it is in system/.
package host

import "embed"

//go:embed system
var assets embed.FS

func asset(name string) string { return string(must(assets.ReadFile(name))) }

// must is for calls that fail only on input that this package never gives them.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
