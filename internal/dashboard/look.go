package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/spend"
)

const day = 24 * time.Hour

// findings are what the files and the hosts say of a fleet.
type findings struct {
	at      time.Time
	files   *fleet.Fleet
	status  reconcile.Status
	runs    []run.Info // oldest first
	spend   spend.Report
	ledgers map[string]*queue.Ledger
	gaps    error // in the runs, the tokens and the ledgers
	redact  func(string) string
	site    string
}

// look calls every host, and changes nothing.
func (d *Dashboard) look(ctx context.Context, name string, at time.Time) (*sight, error) {
	opened, err := d.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	f := findings{at: at, files: opened.Files, redact: opened.Redactor(), site: d.GitHub}
	var runsErr, spendErr, queuesErr error
	var group sync.WaitGroup
	group.Go(func() { f.runs, runsErr = opened.Runs().List(ctx, "") })
	group.Go(func() { f.spend, spendErr = opened.Spend(ctx, daysKept) })
	if opened.Files.Tasks.System != "" {
		group.Go(func() { f.ledgers, queuesErr = d.Queues(ctx, name) })
	}
	f.status, err = opened.Status(ctx)
	if group.Wait(); err != nil {
		return nil, errors.New(f.redact(err.Error()))
	}
	f.gaps = errors.Join(cmp.Or(runsErr, spendErr), queuesErr)
	return f.sight(), nil
}

// clean bounds the text of a host or an agent, and takes the fleet's secrets out of it.
func (f findings) clean(text string) string { return markdown.Cut(markdown.Line(f.redact(text)), 500) }

func (f findings) sight() *sight {
	s := &sight{At: f.at, Tried: f.at, Hosts: len(f.files.Hosts), Bills: map[string]float64{}}
	agents := map[string]*agent{}
	for _, h := range f.files.Hosts {
		for _, a := range h.Agents {
			agents[a.Name] = &agent{
				Name: a.Name, DisplayName: f.clean(a.DisplayName), Role: f.clean(a.Role), Emoji: markdown.Cut(release.EmojiOf(a.Identity.Emoji), 32),
				Model: a.Model, Host: h.Name, Health: undeployed,
			}
		}
	}
	// An agent that moves is on two hosts. The one with a machine comes last, and so counts.
	hosts := slices.Clone(f.status.Hosts)
	slices.SortStableFunc(hosts, func(a, b reconcile.HostStatus) int { return rank(a.Machine != nil) - rank(b.Machine != nil) })
	for _, h := range hosts {
		f.addHost(s, h, agents)
	}
	for _, a := range f.files.AllAgents() {
		if !a.Enabled && !agents[a.Name].isDown() {
			agents[a.Name].Health = disabled
		}
	}
	runs := map[string][]run.Info{}
	for _, r := range f.runs {
		runs[r.Agent] = append(runs[r.Agent], r)
	}
	spent := map[string]spend.Agent{}
	for _, a := range f.spend.Agents {
		spent[a.Name] = a
	}
	if days := f.spend.Days; len(days) > 0 {
		s.Day, _ = time.Parse(time.DateOnly, days[len(days)-1].Date) // the report writes it so
		s.Zone = f.spend.Zone
	}
	for name, a := range agents {
		keys := f.addQueue(a)
		f.addRuns(a, runs[name], keys)
		f.addSpend(a, spent[name], keys)
		a.Unread = f.gaps != nil && a.isDown() && len(runs[name]) == 0
	}
	s.Agents = slices.SortedFunc(maps.Values(agents), func(a, b *agent) int {
		return cmp.Or(rank(b.isDown())-rank(a.isDown()), rank(b.Troubled())-rank(a.Troubled()), strings.Compare(a.Name, b.Name))
	})
	if f.gaps != nil {
		s.Error = f.clean(f.gaps.Error())
	}
	return s
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (f findings) addHost(s *sight, h reconcile.HostStatus, agents map[string]*agent) {
	provider := registry.Providers[h.Provider]
	var price float64
	var machine, volume string
	if v := h.Volume; v != nil && v.SizeGB > 0 {
		price, volume = float64(v.SizeGB)*provider.VolumePerGB, fmt.Sprint(v.SizeGB, " GB")
	}
	if m := h.Machine; m != nil {
		monthly, known := provider.MachinePrice(m.Region, m.Type)
		price, s.Unpriced = price+monthly, s.Unpriced+rank(!known)
		machine = strings.Join(strings.Fields(h.Provider+" "+m.Type+" "+m.Region), " · ")
	}
	if provider.Currency != "" && price > 0 {
		s.Bills[provider.Currency] += price
	}
	if h.State == reconcile.StateRetired || h.State == reconcile.StateMoved {
		s.Spare++
		return
	}
	drifts := controller.DriftOf(reconcile.Status{Hosts: []reconcile.HostStatus{h}})
	for _, name := range h.Agents {
		if agents[name] == nil {
			agents[name] = &agent{Name: name}
		}
		a := agents[name]
		a.Host, a.Machine, a.Volume, a.Squad, a.Health = h.Host, machine, volume, len(h.Agents), healthOf(h)
		a.Cost, a.Currency, a.Commit, a.WorkingTree, a.Drift = price/float64(len(h.Agents)), provider.Currency, h.Commit, h.WorkingTree, nil
		for _, d := range drifts {
			if (d.Agent == "" || d.Agent == name) && len(a.Drift) < itemsKept {
				a.Drift = append(a.Drift, drift{d.Kind, f.clean(d.Reason)})
			}
		}
	}
}

func healthOf(h reconcile.HostStatus) health {
	switch {
	case h.Fault == reconcile.OutOfReach:
		return unreachable
	case h.Fault != "":
		return down
	case h.Healthy:
		return healthy
	}
	return undeployed
}

// addQueue returns the key of each ticket, by the subject of its runs.
func (f findings) addQueue(a *agent) (keys map[string]string) {
	ledger := f.ledgers[a.Name]
	if ledger == nil {
		return nil
	}
	if b := ledger.Breaker; b != nil {
		a.Breaker = &queue.Breaker{Since: b.Since, Reason: f.clean(b.Reason)}
	}
	keys = map[string]string{}
	for _, it := range ledger.Items() {
		if keys[flow.TicketSubject+it.Ticket] = it.Key; it.Phase == queue.Left {
			continue
		}
		a.Items, a.Waiting = a.Items+1, a.Waiting+rank(it.Phase == queue.Queued)
		row := item{Key: f.clean(it.Key), Phase: it.Phase, Added: it.Added}
		if it.Pull() != 0 {
			row.Pull = f.subject(flow.PullSubject(it.Build.Repo, it.Pull()), nil)
		}
		if len(a.Queue) < itemsKept {
			a.Queue = append(a.Queue, row)
		}
	}
	return keys
}

func (f findings) subject(name string, keys map[string]string) subject {
	s := subject{Name: f.clean(cmp.Or(keys[name], strings.TrimPrefix(name, flow.TicketSubject)))}
	repo, number, _ := strings.Cut(name, "#")
	if _, err := strconv.ParseUint(number, 10, 32); err == nil && github.IsRepoName(repo) && f.site != "" {
		s.Link = f.site + "/" + repo + "/pull/" + number
	}
	return s
}

func (f findings) addRuns(a *agent, runs []run.Info, keys map[string]string) {
	for _, r := range slices.Backward(runs) {
		if r.State == run.Active {
			a.Active = append(a.Active, f.subject(r.Subject, keys))
		}
		if len(a.Runs) < runsKept {
			row := runRow{f.subject(r.Subject, keys), r.Began, r.State}
			row.Subject.Tokens = spend.Tokens(r.Tokens).Counted()
			a.Runs = append(a.Runs, row)
		}
	}
}

func (f findings) addSpend(a *agent, spent spend.Agent, keys map[string]string) {
	a.Budget, a.Used, a.Paused, a.Gap = spent.Budget, spent.Used, spent.Paused, spent.Gap
	if spent.Tokens.Counted() > 0 {
		for _, d := range spent.Days {
			a.Days = append(a.Days, d.Tokens.Counted())
		}
	}
	for _, sum := range spent.Subjects[:min(len(spent.Subjects), subjectsKept)] {
		s := f.subject(sum.Subject, keys)
		s.Tokens, s.Turns = sum.Tokens.Counted(), sum.Turns
		a.Subjects = append(a.Subjects, s)
	}
}
