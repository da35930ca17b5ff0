//go:build e2e

package registry_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/clawup/clawup/internal/registry"
)

func TestUnaskedPluginsCoverTheRealCatalogs(t *testing.T) {
	program, err := exec.LookPath("openclaw")
	require.NoError(t, err)
	program, err = filepath.EvalSymlinks(program)
	require.NoError(t, err)
	root := filepath.Dir(program)
	for _, kind := range []string{"channel", "plugin", "provider"} {
		catalog, err := os.ReadFile(filepath.Join(root, "scripts/lib/official-external-"+kind+"-catalog.json"))
		require.NoError(t, err)
		entries := gjson.GetBytes(catalog, "entries.#.openclaw").Array()
		require.NotEmpty(t, entries)
		for _, entry := range entries {
			channel := entry.Get("channel.id").Str
			id := cmp.Or(entry.Get("plugin.id").Str, channel)
			if _, err := os.Stat(filepath.Join(root, "dist/extensions", id)); err == nil {
				continue // it comes with OpenClaw
			}
			const variables = `[providers.#.envVars,webSearchProviders.#.envVars,channel.envVars,channel.configuredState.env.allOf,channel.configuredState.env.anyOf]`
			for _, name := range entry.Get(variables + `.@flatten:{"deep":true}`).Array() {
				assert.Contains(t, registry.UnaskedPlugins([]string{name.Str}), id, name.Str)
			}
			if channel != "" {
				assert.Contains(t, registry.UnaskedPlugins([]string{strings.ToUpper(strings.ReplaceAll(channel, "-", "_")) + "_ANY"}), id)
			}
		}
	}
}
