package controller

import (
	"fmt"

	"github.com/clawup/clawup/internal/reconcile"
)

// Drift is one way in which a host differs from the files. Its reason may hold an address.
type Drift struct {
	Host   string `json:"host"`
	Kind   string `json:"kind"` // down, edited, outdated, missing, unwanted or unknown
	Reason string `json:"reason"`
	Agent  string `json:"agent,omitempty"` // of an edit
	Path   string `json:"path,omitempty"`
}

var unapplied = map[reconcile.State]string{
	reconcile.StateOutdated: "it differs from the repo, and an apply would change it",
	reconcile.StateMissing:  "it has no machine, and an apply would make one",
	reconcile.StateUnwanted: "the repo does not have it, and an apply would retire it or move its agents",
}

// DriftOf lists all drift in a status, by host.
func DriftOf(status reconcile.Status) []Drift {
	all := []Drift{}
	for _, h := range status.Hosts {
		if reason := string(h.Fault); reason != "" {
			if h.Problem != "" && (h.Fault == reconcile.OutOfReach || h.Fault == reconcile.GatewayDown) {
				reason += " (" + h.Problem + ")"
			}
			all = append(all, Drift{Host: h.Host, Kind: "down", Reason: reason})
		} else if h.Healthy && h.Problem != "" {
			all = append(all, Drift{Host: h.Host, Kind: "unknown", Reason: h.Problem})
		}
		if reason := unapplied[h.State]; reason != "" && h.Fault != reconcile.MachineGone && h.Fault != reconcile.NoRelease {
			all = append(all, Drift{Host: h.Host, Kind: string(h.State), Reason: reason})
		}
		for _, e := range h.Edited {
			reason := fmt.Sprintf("%s has edited %s; `clawup adopt %[1]s` brings that into the repo", e.Agent, e.Path)
			all = append(all, Drift{Host: h.Host, Kind: "edited", Reason: reason, Agent: e.Agent, Path: e.Path})
		}
	}
	return all
}
