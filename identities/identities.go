// Package identities holds the built-in presets and personalities.
package identities

import (
	"embed"
	"io/fs"
	"slices"
	"strings"
)

// Base is the folder whose files every preset shares. An agent with neither preset nor identity is made of it.
const Base = "base"

// Presets are the folders that `preset:` can name.
var Presets = []string{"developer", "eng", "lead", "pm", "researcher", "seo", "social", "tester", "writer"}

// Team are the presets that carry a ticket from request to merge. Each can read the others' skills.
var Team = []string{"eng", "pm", "tester"}

// Personalities are what `personality:` can name.
var Personalities = []string{"analytical", "creative", "skeptical"}

// FS holds Base and the presets.
//
//go:embed base developer eng lead pm researcher seo social tester writer
var FS embed.FS

//go:embed personalities
var personalities embed.FS

// Personality returns the section that a personality adds to SOUL.md. Letter case does not matter.
func Personality(name string) (text string, ok bool) {
	data, err := personalities.ReadFile("personalities/" + strings.ToLower(strings.TrimSpace(name)) + ".md")
	return string(data), err == nil
}

// Files returns a preset, or Base, as an identity folder that stands alone: its own files over the shared ones,
// by slash-separated path, with their placeholders unfilled.
func Files(preset string) (files map[string]string, ok bool) {
	if preset = strings.ToLower(strings.TrimSpace(preset)); preset != Base && !slices.Contains(Presets, preset) {
		return nil, false
	}
	files = map[string]string{}
	for _, dir := range []string{Base, preset} {
		err := fs.WalkDir(FS, dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := FS.ReadFile(name)
			files[strings.TrimPrefix(name, dir+"/")] = string(data)
			return err
		})
		if err != nil {
			return nil, false
		}
	}
	return files, true
}
