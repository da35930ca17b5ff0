// Package identities holds the built-in presets.
package identities

import "embed"

// Base is the folder whose files every preset shares. An agent with neither preset nor identity is made of it.
const Base = "base"

// Presets are the folders that `preset:` can name.
var Presets = []string{"eng", "pm", "tester"}

// FS holds Base and the presets.
//
//go:embed base eng pm tester
var FS embed.FS
