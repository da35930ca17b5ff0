package dashboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/store"
)

const (
	// An apply writes its record at most this often. With nothing new it still writes once a pulse, to show that it lives.
	writePause, pulse = 500 * time.Millisecond, 15 * time.Second
	deadAfter         = 4 * pulse
)

func deployShelf(fleet string) store.Shelf {
	return store.Shelf{Name: shelfName("deployment", fleet), Life: 90 * day, Most: 50, Room: 16 << 20}
}

// The states of a deployment, as its badge says them.
const (
	deploying   = "Deploying"
	deployed    = "Deployed"
	failed      = "Failed"
	waiting     = "Needs a confirmation"
	superseded  = "Superseded"
	interrupted = "Interrupted"
)

// deployment is the head of an apply's record. The body has its hosts.
type deployment struct {
	ID           string `json:"-"`
	Commit       string // empty for a working tree
	State        string
	Began, Ended time.Time
	Counts       map[reconcile.Outcome]int // of hosts
	Error        string                    `json:",omitempty"`
}

type hostRow struct {
	reconcile.HostReport
	Took time.Duration
}

// recorder writes one apply's progress where every replica can read it, and never makes the apply wait.
type recorder struct {
	*Dashboard
	fleet string
	news  chan struct{}

	guard sync.Mutex
	head  deployment
	hosts map[string]reconcile.HostReport
}

// Deploying follows an apply. One that finds nothing to do leaves no record. hear does not block, and end must be called.
func (d *Dashboard) Deploying(fleet, commit string) (hear func(reconcile.HostReport), end func(controller.Applied)) {
	r := &recorder{
		Dashboard: d, fleet: fleet, news: make(chan struct{}, 1), hosts: map[string]reconcile.HostReport{},
		head: deployment{ID: strings.ToLower(rand.Text()[:12]), Commit: commit, State: deploying, Began: time.Now()},
	}
	ended := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() { r.follow(ended) })
	return r.hear, func(applied controller.Applied) {
		close(ended)
		writer.Wait()
		r.end(applied)
	}
}

func (r *recorder) hear(h reconcile.HostReport) {
	r.guard.Lock()
	defer r.guard.Unlock()
	if r.hosts[h.Host] = h; h.Outcome != reconcile.Unchanged {
		select {
		case r.news <- struct{}{}:
		default:
		}
	}
}

// follow pauses before it writes, so that a quick apply is written once.
func (r *recorder) follow(ended <-chan struct{}) {
	var beat <-chan time.Time
	for {
		select {
		case <-r.news:
		case <-beat:
		case <-ended:
			return
		}
		select {
		case <-time.After(writePause):
		case <-ended:
			return
		}
		r.write()
		beat = time.After(pulse)
	}
}

func (r *recorder) end(applied controller.Applied) {
	acted := false
	for _, h := range r.hosts {
		acted = acted || h.Outcome != reconcile.Unchanged
	}
	for _, h := range applied.Report.Hosts {
		r.hosts[h.Host], acted = h, acted || h.Outcome != reconcile.Unchanged
	}
	err := applied.Err
	switch r.head.Ended = time.Now(); {
	case errors.Is(err, reconcile.ErrTipMoved):
		r.head.State, err = superseded, nil
	case errors.Is(err, context.Canceled):
		r.head.State, err = interrupted, nil
	case reconcile.AwaitsConfirmation(applied.Report, err):
		r.head.State = waiting
	case err != nil || applied.Report.Failed():
		r.head.State = failed
	default:
		r.head.State = deployed
	}
	if err != nil {
		r.head.Error = r.cause(err.Error())
	}
	if acted || err != nil || r.head.Counts != nil {
		r.write()
	}
}

// cause is an error's text, fit to store and to show.
func (d *Dashboard) cause(text string) string {
	return markdown.Cut(markdown.Printable(d.Redactor.Redact(text)), 2000)
}

func (r *recorder) write() {
	r.guard.Lock()
	hosts := slices.Collect(maps.Values(r.hosts))
	r.guard.Unlock()
	slices.SortFunc(hosts, func(a, b reconcile.HostReport) int {
		return cmp.Or(slices.Index(reconcile.Outcomes, a.Outcome)-slices.Index(reconcile.Outcomes, b.Outcome), strings.Compare(a.Host, b.Host))
	})
	r.head.Counts = map[reconcile.Outcome]int{}
	var rows []hostRow
	for _, h := range hosts {
		if r.head.Counts[h.Outcome]++; h.Outcome == reconcile.Unchanged {
			continue
		}
		if h.Failure != nil {
			failure := *h.Failure
			failure.Detail, h.Failure = r.cause(failure.Detail), &failure
		}
		h.Agents, h.Edits = h.ByAgent()[0].Agents, h.Edits[:min(len(h.Edits), itemsKept)]
		rows = append(rows, hostRow{h, h.Took})
	}
	record := store.Record{ID: r.head.ID, Head: encode(r.head), Body: encode(rows)}
	if err := r.Records.Put(context.Background(), deployShelf(r.fleet), record); err != nil {
		r.Log.Warn("could not note an apply's progress for the dashboard", "repo", r.fleet, "error", err)
	}
}

func decodeDeployment(record store.Record) (d deployment, err error) {
	err = json.Unmarshal([]byte(record.Head), &d)
	if d.ID = record.ID; d.State == deploying && time.Since(record.At) > deadAfter {
		d.State, d.Ended = interrupted, record.At
	}
	return d, err
}

// deployments returns the newest.
func (d *Dashboard) deployments(ctx context.Context, fleet string, most int) (list []deployment, _ error) {
	records, err := d.Records.Heads(ctx, deployShelf(fleet))
	for _, record := range records[:min(len(records), most)] {
		if one, err := decodeDeployment(record); err == nil {
			list = append(list, one)
		}
	}
	return list, err
}
