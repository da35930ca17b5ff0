package dashboard

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
)

// every is the seconds after which a page of this sight asks again.
func (s *sight) every() int {
	if s.Looking {
		return 1
	}
	return 3
}

// matches reports whether each word is in something that the agent's row shows.
func (a *agent) matches(words []string) bool {
	if len(words) == 0 {
		return true
	}
	shown := append(a.Drifts(), a.Name, a.DisplayName, a.Role, a.Host, string(a.Health), a.Commit[:min(len(a.Commit), 7)])
	for _, s := range a.Active {
		shown = append(shown, s.Name)
	}
	text := strings.ToLower(strings.Join(shown, "\n"))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (d *Dashboard) fleetPage(v *visit) (err error) {
	page := struct {
		Sight       *sight
		Totals      totals
		Meter       []span
		Deployments []deployment // the last one
		Query, Show string
		Agents      []*agent
		Pager       pager
	}{Query: v.FormValue("q"), Show: v.FormValue("show")}
	if page.Sight, err = d.see(v.Context(), v.fleet, 0); err != nil {
		return err
	} else if page.Deployments, err = d.deployments(v.Context(), v.fleet, 1); err != nil {
		return err
	}
	t := page.Sight.Totals()
	page.Totals, page.Meter = t, meter(span{Tone: "good", count: t.Healthy}, span{Tone: "bad", count: t.Down}, span{Tone: "quiet", count: t.Other})
	words := strings.Fields(strings.ToLower(page.Query))
	words = words[:min(len(words), 10)]
	for _, a := range page.Sight.Agents {
		if (page.Show != "trouble" || a.Troubled()) && (page.Show != "busy" || len(a.Active) > 0) && a.matches(words) {
			page.Agents = append(page.Agents, a)
		}
	}
	page.Agents, page.Pager = paged(v, page.Agents)
	return d.show(v, "fleet", frame{Title: "Agents", Tab: "agents", Every: page.Sight.every(), Page: page})
}

func (d *Dashboard) agentPage(v *visit) error {
	s, err := d.see(v.Context(), v.fleet, 0)
	if err != nil {
		return err
	}
	name := v.PathValue("name")
	page := struct {
		Sight *sight
		Name  string
		Agent *agent // nil until a look has found it
		Chart chart
	}{Sight: s, Name: name, Agent: s.agent(name)}
	if page.Agent != nil {
		page.Chart = newChart(page.Agent.Days, s.Day)
	} else if !s.Looking && !s.At.IsZero() {
		return errNoPage
	}
	return d.show(v, "agent", frame{Title: name, Tab: "agents", Every: s.every(), Page: page})
}

const logLines, logTimeout = 200, 35 * time.Second

// logPage is the only page that waits for a host. The agent's page loads it apart, and nothing keeps it.
func (d *Dashboard) logPage(v *visit) error {
	page := struct {
		Name, Error string
		reconcile.Log
	}{Name: v.PathValue("name")}
	var err error
	page.Log, err = d.readLog(v.Context(), v.fleet, page.Name)
	if _, unknown := errors.AsType[*controller.UnknownAgentError](err); unknown {
		return &notice{http.StatusNotFound, "No log", "The fleet's files have no agent of this name."}
	} else if err != nil {
		page.Error = d.cause(err.Error())
	}
	for i, line := range page.Lines {
		page.Lines[i] = markdown.Cut(line, 2000)
	}
	return d.show(v, "log", frame{Title: "Log of " + page.Name, Tab: "agents", Page: page})
}

func (d *Dashboard) readLog(ctx context.Context, fleet, agent string) (log reconcile.Log, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, logTimeout, errors.New("the host did not answer in time"))
	defer cancel()
	select {
	case d.logs <- struct{}{}:
		defer func() { <-d.logs }()
	case <-ctx.Done():
		return log, context.Cause(ctx)
	}
	opened, err := d.Open(ctx, fleet)
	if err != nil {
		return log, err
	}
	defer opened.Close()
	log, err = opened.Logs(ctx, agent, logLines)
	if _, unknown := errors.AsType[*controller.UnknownAgentError](err); err != nil && !unknown {
		err = cmp.Or(context.Cause(ctx), errors.New(opened.Redactor()(err.Error())))
	}
	return log, err
}
