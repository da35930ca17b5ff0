package controller

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/clawup/clawup/internal/fleet"
)

// How many versions of the manifest are searched for where an agent ran before.
const historyDepth = 30

// versions loads the fleet as the last commits to its manifest had it, where the manifest holds a word.
func (f *Fleet) versions(ctx context.Context, most int, word string) (all []*fleet.Fleet, err error) {
	if f.History == nil {
		return nil, nil
	}
	manifest := f.Files.At.Position().File
	trees, err := f.History(manifest, most)
	cache := new(fleet.Cache)
	for _, version := range trees {
		if text, _ := fs.ReadFile(version, manifest); !bytes.Contains(text, []byte(word)) {
			continue
		}
		tree := f.tree
		tree.FS = version
		old, _ := fleet.Load(ctx, tree, cache) // what could be read is enough
		if old.SecretFile != nil && old.SecretFile.FleetID == f.ID {
			all = append(all, old)
		}
	}
	return all, err
}

// formerProviders reads where each agent was in earlier versions of the manifest.
func (f *Fleet) formerProviders(ctx context.Context) (map[string][]string, error) {
	versions, err := f.versions(ctx, historyDepth, "")
	providers := map[string][]string{}
	for _, old := range versions {
		for _, h := range old.Hosts {
			provider := h.Provider
			if provider == "ssh" && !f.Files.Lists(old.Machines[h.Name]) {
				provider = "ssh, on a machine that is no longer listed as " + h.Name
			}
			for _, a := range h.Agents {
				if !slices.Contains(providers[a.Name], provider) {
					providers[a.Name] = append(providers[a.Name], provider)
				}
			}
		}
	}
	return providers, err
}

// recallMachines returns the user's own machines that had agents before the last change to the manifest.
// It keeps them within reach if that change also took their entries away, or their agents would run on for ever.
func (f *Fleet) recallMachines(ctx context.Context) (hosts []string, err error) {
	versions, err := f.versions(ctx, 2, "machines")
	if err != nil {
		return nil, fmt.Errorf("reading the manifest's history: %w", err)
	}
	files := *f.Files
	files.Machines = map[string]fleet.OwnMachine{}
	maps.Copy(files.Machines, f.Files.Machines)
	for _, old := range versions {
		for _, h := range old.Hosts {
			if h.Provider != "ssh" {
				continue
			}
			hosts = append(hosts, h.Name)
			if _, named := files.Machines[h.Name]; !named && !files.Lists(old.Machines[h.Name]) {
				files.Machines[h.Name] = old.Machines[h.Name]
			}
		}
	}
	if len(files.Machines) > len(f.Files.Machines) {
		f.reconciler.Clouds["ssh"], err = openSSH(ctx, f.config, &files, f.reconciler.Keys)
	}
	return hosts, err
}
