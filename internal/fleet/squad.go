package fleet

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/registry"
)

// Squad is what the manifest tells the agents of one host about their common work.
type Squad struct {
	Mission string
	Manual  *identity.File // nil for the built-in rules
}

// IsSquad reports whether several agents share the host.
func (h *Host) IsSquad() bool { return len(h.Agents) > 1 }

// settleSquads gives each host its entry of squads.
func (l *loading) settleSquads() {
	taken := map[string]bool{}
	for _, key := range registry.Table[SquadSettings](l.Squads).Names() {
		at, name := l.At.In("squads", key), lower(key)
		squad := Squad{Mission: strings.TrimSpace(l.Squads[key].Mission), Manual: l.readManual(key)}
		switch i := slices.IndexFunc(l.Hosts, func(h *Host) bool { return h.Name == name }); {
		case taken[name]:
			l.errorf(at, "the squad %s is here twice; keep one of the two", name)
		case i >= 0:
			l.Hosts[i].Squad = squad
		case !l.problems.Failed():
			l.warnf(at, "no agent is in this squad; write host: %s on its members", name)
		}
		taken[name] = true
	}
}

func (l *loading) readManual(squad string) *identity.File {
	name := strings.ReplaceAll(strings.TrimSpace(l.Squads[squad].Manual), `\`, "/")
	if name == "" {
		return nil
	}
	at := l.At.In("squads", squad, "manual")
	found, err := identity.Resolve(l.tree.FS, l.dir, name)
	l.paths = append(l.paths, found.Via...)
	if !errors.Is(err, identity.ErrLeavesRepo) {
		l.paths = append(l.paths, found.Path)
	}
	if err != nil {
		l.errorf(at, "cannot read %q: %v; name a Markdown file of this repo", name, identity.Cause(err))
		return nil
	}
	// Any other file, such as .env, would carry what it holds into every agent's prompt.
	if !strings.EqualFold(path.Ext(found.Path), ".md") {
		l.errorf(at, "%q is not a Markdown file; name one that ends in .md", name)
		return nil
	}
	data, ok := l.readFile(name)
	if !ok {
		return nil
	}
	return new(identity.File{Path: found.Path, Origin: found.Path}.With(string(data), &l.problems))
}
