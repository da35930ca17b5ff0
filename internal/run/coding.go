package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/spend"
)

// addCoding adds to turns, which is by agent, the calls of the host's coding agents. A squad shares their logs, so the folder
// that one was started in says whose they are. If it does not, they go to the agent whose key they are made with.
func (l *line) addCoding(ctx context.Context, since time.Time, runs []host.Listed, turns map[string][]spend.Turn) error {
	var uses []host.CodingUse
	err := l.do(ctx, func(s *host.Session) (err error) {
		uses, err = s.CodingUses(ctx, since)
		return err
	})
	payer := l.runner.codingPayer(l.agent)
	for _, use := range uses {
		var of record
		if i := slices.IndexFunc(runs, func(r host.Listed) bool { return use.InRun(r.Run) }); i >= 0 {
			of, _ = parseRecord(runs[i].Record) // the caller has reported that
		}
		agent := cmp.Or(of.Agent, use.Workspace(), payer)
		turns[agent] = append(turns[agent], spend.Turn{Subject: of.Subject, Ended: use.At, Tokens: spend.Tokens(use.Usage), Aside: true, Coding: true})
	}
	return err
}

// codingPayer is the first agent with a login for a coding agent on an agent's host, or else the first there.
func (r *Runner) codingPayer(agent string) string {
	for _, h := range r.Fleet.Hosts {
		if slices.ContainsFunc(h.Agents, func(a *fleet.Agent) bool { return a.Name == agent }) {
			return h.Agents[max(0, slices.IndexFunc(h.Agents, func(a *fleet.Agent) bool { return a.Login != nil }))].Name
		}
	}
	return agent
}
