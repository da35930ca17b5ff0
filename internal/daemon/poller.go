package daemon

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
)

const keptAlerts = 10

// Poller runs one fleet from its folder.
type Poller struct {
	Home Home
	// Open reads the fleet's files and credentials as they are now, and describes an apply of them.
	Open func(context.Context) (Site, reconcile.Run, error)
	// Ready asks a gateway on this computer whether it answers.
	Ready func(ctx context.Context, stack, host string) error
	Echo  io.Writer // gets the log too; may be nil

	log  *slog.Logger
	jobs *jobs

	mu      sync.Mutex
	current Site            // the last good fleet
	lent    *sync.WaitGroup // its borrowers
	redact  func(string) string
	state   State
}

// Run polls until ctx ends or another command stops it. Agents' runs outlive it, and the next poller takes them up.
func (p *Poller) Run(ctx context.Context) error {
	p.log = slog.New(slog.NewTextHandler(logFile{p.Home.Log(), maxLog, p.mask, p.Echo}, nil))
	tickets := tickets(p.borrow, p.log, p.keepAlert)
	looked := sync.OnceFunc(func() { p.publish(func() { p.state.Looked = true }) })
	p.jobs = &jobs{
		log: p.log, pause: time.Second, woken: make(chan struct{}, 1),
		every: func() time.Duration { return pollEvery(p.site().Files.Tasks) },
		routed: func(err error) {
			p.note(&p.state.Tickets, "looking at the tickets", err)
			looked()
		},
		do: func(ctx context.Context, job flow.Job) ([]flow.Job, error) {
			if site := p.site(); site.Files.Tasks.System == "" {
				return nil, nil
			} else if site.Files.Tasks.InFolder() { // another branch may hold tickets that were done long ago
				if err := site.strayed(); err != nil {
					return nil, err
				}
			}
			return tickets.Do(ctx, job)
		},
	}
	toRelay, toResolve := make(chan struct{}, 1), make(chan struct{}, 1)
	ctx, release, err := p.Home.hold(ctx, func(job flow.Job) {
		p.jobs.ask(job)
		ring(toRelay)
		ring(toResolve)
	})
	if err != nil {
		return err
	}
	defer release()
	site, _, err := p.Open(ctx)
	if err != nil {
		return err
	}
	p.adopt(site)
	defer func() { p.site().Close() }()
	last, err := p.Home.State()
	if err != nil {
		return err
	}
	p.state = State{Version: stateVersion, Process: os.Getpid(), Since: time.Now(), Folder: site.Dir, Log: p.Home.Log(), Alerts: last.Alerts}
	p.state.Heard = map[string]time.Time{}
	maps.Copy(p.state.Heard, last.Heard)
	if err := p.Home.write(p.state); err != nil {
		return err
	}

	p.log.Info("the poller has started", "folder", site.Dir)
	var tending sync.WaitGroup
	tending.Go(func() { p.tend(ctx) })
	tending.Go(func() { p.enforce(ctx, tickets.Alert) })
	tending.Go(func() { p.relay(ctx, toRelay) })
	tending.Go(func() { p.resolve(ctx, tickets, toResolve) })
	p.jobs.run(ctx)
	tending.Wait()
	p.log.Info("the poller has stopped")
	return nil
}

// site is for reading the files, and for whoever calls adopt. All others borrow.
func (p *Poller) site() Site {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

func (p *Poller) borrow() Site {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent.Add(1)
	return p.current.lend(sync.OnceFunc(p.lent.Done))
}

// adopt makes a fleet the one that runs. Work under way ends on the one before.
func (p *Poller) adopt(site Site) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if old, lent := p.current, p.lent; lent != nil {
		go func() {
			lent.Wait()
			old.Close()
		}()
	}
	p.current, p.lent, p.redact = site, new(sync.WaitGroup), site.Redactor()
}

func (p *Poller) mask(text string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.redact(text)
}

// note sets or clears one of the state's problems, and logs that if it is news.
func (p *Poller) note(problem *string, doing string, err error) {
	text := ""
	if err != nil {
		text = markdown.Cut(p.mask(err.Error()), 4000)
	}
	p.mu.Lock()
	same := *problem == text
	p.mu.Unlock()
	switch {
	case same:
		return
	case err == nil:
		p.log.Info(doing + " works again")
	default:
		p.log.Error(doing+" failed", "error", text)
	}
	p.publish(func() { *problem = text })
}

func (p *Poller) keepAlert(text string) {
	alert := Alert{time.Now(), markdown.Cut(p.mask(text), 1000)}
	p.publish(func() { p.state.Alerts = append(p.state.Alerts[max(0, len(p.state.Alerts)+1-keptAlerts):], alert) })
}

func (p *Poller) publish(change func()) {
	p.mu.Lock()
	change()
	err := p.Home.write(p.state)
	p.mu.Unlock()
	if err != nil {
		p.log.Error("the poller's state could not be written", "error", err)
	}
}
