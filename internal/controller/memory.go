package controller

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/backup"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/reconcile"
)

// Backup writes an encrypted archive of the agents' memory, or of the hosts of only these agents.
// A host that fails is in the report, and the archive holds the others.
func (f *Fleet) Backup(ctx context.Context, w io.Writer, only []string, progress func(reconcile.HostReport)) (reconcile.Report, error) {
	for _, name := range only {
		if _, err := f.agent(name); err != nil {
			return reconcile.Report{}, err
		}
	}
	archive, err := backup.NewWriter(w, f.config.Key)
	if err != nil {
		return reconcile.Report{}, err
	}
	report, err := f.reconciler.Backup(ctx, f.releases, reconcile.Run{Only: only, Progress: progress}, archive.Add)
	if err == nil && len(report.Hosts) == 0 {
		err = errors.New("no agent is deployed, so there is no memory to back up")
	}
	if err != nil {
		return report, err
	}
	return report, archive.Close()
}

// Restoration is a backup that is ready to be applied.
type Restoration struct {
	Taken  time.Time
	Agents []string // that get their memory from it

	supplies []reconcile.Supply
	hosts    []string
}

// PrepareRestore opens a backup for these agents, or for all of the fleet's that it holds. It changes nothing.
func (f *Fleet) PrepareRestore(file io.ReaderAt, size int64, only []string) (*Restoration, error) {
	archive, err := backup.Open(file, size, f.config.Key)
	if err != nil {
		return nil, err
	}
	r := &Restoration{Taken: archive.Taken}
	names := map[string]map[string]string{} // by the backup's file
	for _, h := range f.Files.Hosts {
		for _, a := range h.Agents {
			for _, name := range []string{a.Name, a.RenamedFrom} {
				i := slices.IndexFunc(archive.Hosts, func(h backup.Host) bool { return slices.Contains(h.Agents, name) })
				if i < 0 || only != nil && !slices.Contains(only, a.Name) {
					continue
				}
				from := archive.Hosts[i]
				if names[from.File] == nil {
					names[from.File] = map[string]string{}
					r.supplies = append(r.supplies, reconcile.Supply{Name: "the backup", FormerNames: names[from.File], Write: archive.Archive(from)})
				}
				names[from.File][a.Name] = name
				r.Agents, r.hosts = append(r.Agents, a.Name), append(r.hosts, h.Name)
				break
			}
		}
	}
	for i, supply := range r.supplies {
		r.supplies[i].Agents = slices.Sorted(maps.Keys(supply.FormerNames))
	}
	for _, name := range only {
		if !slices.Contains(r.Agents, name) {
			return nil, fmt.Errorf("%q is not an agent of both the fleet and the backup; %s", name, problem.Suggest(name, archive.Agents()))
		}
	}
	if r.Agents == nil {
		return nil, fmt.Errorf("it holds none of the fleet's agents, only %v", archive.Agents())
	}
	return r, nil
}

// Restore applies the hosts of the restoration's agents, with the backup's memory. What that displaces is saved on the volume.
func (f *Fleet) Restore(ctx context.Context, r *Restoration, run reconcile.Run) (reconcile.Report, error) {
	run.Supplies, run.Only = r.supplies, r.hosts
	return f.Apply(ctx, run)
}

// Leftovers lists the memory that no agent of the manifest uses.
func (f *Fleet) Leftovers(ctx context.Context) ([]reconcile.Leftover, error) {
	return f.reconciler.Leftovers(ctx, f.releases)
}

// Purge deletes leftovers for good.
func (f *Fleet) Purge(ctx context.Context, leftovers []reconcile.Leftover) error {
	return f.reconciler.Purge(ctx, f.releases, leftovers)
}
