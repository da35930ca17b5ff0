package host

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"

	"github.com/clawup/clawup/internal/release"
)

// Agents names those that the gateway runs now, in order.
func (h *Host) Agents() []string {
	var config struct {
		Agents struct{ Entries map[string]json.RawMessage }
	}
	if live, _ := h.Gateway.Live(); !h.Gateway.Running() || json.Unmarshal(live, &config) != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(config.Agents.Entries))
}

// Remember is WriteFile for an agent that runs, and reports false for any other. The gateway cannot stop meanwhile.
func (h *Host) Remember(agent, file, data string) (bool, error) {
	h.unit.Lock()
	defer h.unit.Unlock()
	if !slices.Contains(h.Agents(), agent) {
		return false, nil
	}
	return true, h.WriteFile(agent, file, data)
}

// WorkspaceOn is where an agent's workspace would be on a volume, whether or not a machine has that.
func (c *Cloud) WorkspaceOn(volumeID int64, agent string) string {
	for _, h := range c.all() {
		if h.current().volumeID == volumeID && h.mounted() {
			return h.WorkspacePath(agent, "")
		}
	}
	return filepath.Join(backend{c}.volumeDir(volumeID), "home", release.WorkspaceDir(agent))
}
