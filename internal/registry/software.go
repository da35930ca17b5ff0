package registry

import (
	"maps"
	"slices"
)

// Table holds entries by the name that a manifest uses.
type Table[T any] map[string]T

// Names lists the entries, sorted.
func (t Table[T]) Names() []string { return slices.Sorted(maps.Keys(t)) }

// The software that a host gets unless the manifest says otherwise.
const (
	OpenClawVersion = "2026.9.6"
	NodeVersion     = "24.16.0"
	NodeDownloads   = "https://nodejs.org/dist"
)

// OpenClawIntegrity has the npm checksum of each version that clawup's config has been tested on.
var OpenClawIntegrity = Table[string]{
	"2026.9.6": "sha512-Ie0kyQSCVfFqixsgVg39vevUDq01Ch5u3+7Yu5Y3qARczmdAe+lzp8bVnO9925rHiW/+CFp70zfORCyPmCH31g==",
}

// NodeSHA256 has the checksum of NodeVersion's Linux .tar.gz, by architecture.
var NodeSHA256 = Table[string]{
	"x64":   "2faf6a387e9b62b888e21c54f01249fb27537ffecf1842f29f4c919d0a59a0ff",
	"arm64": "589f5b6dd4fcfee4dfda73013903c966abaa8abd93dbc9d436544e472b4f0e74",
}

// NodeMacSHA256 is NodeSHA256 for macOS.
var NodeMacSHA256 = Table[string]{
	"x64":   "298b4c7b3cb80765c8703e42b90324a4ece3b6634947b89e769c3c980ab55185",
	"arm64": "39189dab4eeb15706c424af0ac08a3044c9e48f7db12a7d77f6b7aafc7dd5df6",
}

// LocalProvider runs gateways on the controller's own computer, with its user's rights.
const LocalProvider = "local"

// What an agent on that computer has only if its entry allows it.
const (
	AllowFiles = "files"
	AllowShell = "shell"
)

// Allowances lists them.
var Allowances = []string{AllowFiles, AllowShell}
