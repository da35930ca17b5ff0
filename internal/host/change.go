package host

import (
	"cmp"
	"slices"

	"github.com/clawup/clawup/internal/release"
)

// Novelties names what a payload brings that the host lacks, in words that are the same on every host that gets the same change.
func (s State) Novelties(p *Payload) []string {
	if !s.Installed() {
		return nil
	}
	had := map[trait]bool{}
	for _, t := range traits(s.Record.Release) {
		had[t] = true
	}
	var names []string
	for _, t := range traits(p.Sealed) {
		if !had[t] {
			names = append(names, t.name)
		}
	}
	if len(names) == 0 && s.configHash != hash(string(p.Release.Config)) {
		return []string{"the gateway's config"}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// trait is one thing in a release. Its value may differ from host to host.
type trait struct{ name, value string }

func traits(r *release.Release) []trait {
	all := []trait{{"OpenClaw " + r.Runtime.OpenClawVersion, runtimeName(r.Runtime)}}
	for _, v := range r.Env {
		all = append(all, trait{"the variable " + v.Name, v.Value})
	}
	for _, s := range r.Secrets {
		all = append(all, trait{"the secret " + s.ID, s.Stamp})
	}
	for _, a := range r.Agents {
		all = append(all, trait{"the model " + a.Model, a.Name},
			trait{"the backup model " + cmp.Or(a.BackupModel, "(none)"), a.Name}, trait{"the coding agent " + cmp.Or(a.CodingAgent, "(none)"), a.Name})
		for _, g := range a.Grants {
			all = append(all, trait{"the " + g.Kind + " " + g.Name, a.Name + g.Digest})
		}
		for _, f := range a.Files {
			all = append(all, trait{f.Path, a.Name + f.Data})
		}
	}
	return all
}
