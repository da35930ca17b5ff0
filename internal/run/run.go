package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/nap"
)

const (
	recordVersion = 1 // covers all of a run's records
	renewEvery    = 15 * time.Second
)

var (
	commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)
	stepName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9][\w-]{0,63}$`) })
)

// Spec says what a run is. Agent, Subject and ID together name it.
type Spec struct {
	Agent string
	// Subject is what the run is about, such as acme/shop#12. An agent has one session and one run at a time for each.
	Subject string
	// ID must be the same whenever the same work is tried again. One that was cancelled stays so.
	ID string

	Repo Repo // zero for a run with no working copy
	// Head is the commit to work on. Base, which may be empty, is the one that it is compared with, and that Rebase moves it to.
	Head, Base string

	// NoWait makes Open return ErrBusy rather than wait for a place.
	NoWait bool
}

// record is the first that a run stores.
type record struct {
	Version int       `json:"version"`
	Agent   string    `json:"agent"`
	Subject string    `json:"subject"`
	ID      string    `json:"id"`
	Repo    string    `json:"repo,omitempty"`
	Head    string    `json:"head,omitempty"`
	Base    string    `json:"base,omitempty"`
	Began   time.Time `json:"began"`
}

func parseRecord(data []byte) (r record, err error) {
	if err := json.Unmarshal(data, &r); err != nil && r.Version <= recordVersion {
		return r, fmt.Errorf("reading a run's record: %w", err)
	}
	if r.Version != recordVersion {
		return r, fmt.Errorf("a run's record has version %d, and this clawup reads %d: upgrade it", r.Version, recordVersion)
	}
	return r, nil
}

// Run is a controller's hold on a run. Call its methods one at a time, and Close it.
// A ctx that ends only detaches: checks and turns go on, up to their time limits.
type Run struct {
	line
	record  record
	name    host.Run
	repo    Repo
	local   bool
	dir     string
	records host.Records
	secrets secrets
	barred  error // why only steps that were taken before can be repeated

	stop       func()
	background sync.WaitGroup
}

// Open starts a run or attaches to it. It waits for one of the agent's places, and prepares the agent's working copy.
// The error is a PausedError, here or from Ask, while the agent has used up its daily budget.
func (r *Runner) Open(ctx context.Context, spec Spec) (_ *Run, err error) {
	agent, rel, err := r.agent(spec.Agent)
	switch spec.Base = cmp.Or(spec.Base, spec.Head); {
	case err != nil:
		return nil, err
	case !agent.Enabled:
		return nil, fmt.Errorf("the agent %s is disabled", spec.Agent)
	case spec.Subject == "" || spec.ID == "":
		return nil, errors.New("a run needs a subject and an id")
	case spec.Repo.URL != "" && !agent.HasShell():
		return nil, fmt.Errorf("%s runs on this computer without a shell, and so cannot work on a repo: give it `allow: [shell, files]`", spec.Agent)
	case spec.Repo.URL != "" && (!commitID.MatchString(spec.Head) || !commitID.MatchString(spec.Base)):
		return nil, fmt.Errorf("a run needs whole commit ids, not %q and %q", spec.Head, spec.Base)
	}
	if err := spec.Repo.check(); err != nil {
		return nil, err
	}
	run := &Run{
		line: line{runner: r, agent: spec.Agent}, name: host.RunOf(spec.Agent, spec.Subject, spec.ID, spec.Repo.URL), repo: spec.Repo, local: rel.Local(),
		record: record{recordVersion, spec.Agent, spec.Subject, spec.ID, spec.Repo.URL, spec.Head, spec.Base, time.Now().UTC()},
	}
	attached, stop := context.WithCancel(context.WithoutCancel(ctx))
	run.stop = stop
	defer func() {
		if err != nil {
			run.Close()
		}
	}()
	opened, err := run.takePlace(ctx, agent.MaxRuns, spec.NoWait)
	if err != nil {
		return nil, err
	}
	if run.barred == nil {
		run.background.Go(func() { run.attend(attached) })
		if !run.hasWork() { // what has begun is let in, to fetch its answer
			err = run.admit(ctx, spec.Subject, false)
		}
		if err == nil {
			err = run.prepare(ctx, opened)
		}
		if err != nil {
			run.leave(ctx)
			return nil, err
		}
	}
	if err = run.learnSecrets(ctx); err != nil {
		return nil, err
	}
	return run, nil
}

func (r *Run) takePlace(ctx context.Context, limit int, noWait bool) (opened host.Opened, err error) {
	opening := host.Opening{Agent: r.agent, Limit: max(1, limit), Record: encode(r.record)}
	if r.repo.URL != "" {
		opening.Commits = []string{r.record.Head, r.record.Base}
	}
	for attempt := 0; !opened.Placed; attempt++ {
		if attempt > 0 && noWait {
			return opened, ErrBusy
		} else if attempt > 0 {
			if err := pause(ctx, attempt); err != nil {
				return opened, err
			}
		}
		err = r.do(ctx, func(s *host.Session) (err error) {
			opened, err = s.OpenRun(ctx, r.name, opening)
			return err
		})
		if errors.Is(err, ErrFinished) {
			r.barred = err
		} else if err != nil {
			return opened, err
		}
	}
	stored, err := parseRecord(opened.Records["run"])
	if err == nil && (stored.Head != r.record.Head || !strings.EqualFold(stored.Repo, r.record.Repo)) {
		err = fmt.Errorf("the run %q was opened for another commit: give this one an id of its own", stored.ID)
	}
	r.records, r.dir = opened.Records, opened.Dir
	if !opened.Ready && stored.Base != r.record.Base { // the base's branch has moved on since the first try
		opened.Fetched = false
	}
	r.record = stored
	return opened, err
}

// attend connects to the gateway while the working copy is made, and then keeps the run's place.
func (r *Run) attend(ctx context.Context) {
	_, _ = r.gateway(ctx) // a turn tries again
	for nap.For(ctx, renewEvery) {
		if errors.Is(r.do(ctx, r.renew(ctx)), ErrCancelled) {
			r.hangUp() // wakes a turn's wait, in case the gateway was not told
		}
	}
}

// leave frees the place of a run that its caller gets no hold on, and so cannot finish.
func (r *Run) leave(ctx context.Context) {
	r.stop()
	r.background.Wait()
	if ctx.Err() == nil {
		_ = r.do(ctx, func(s *host.Session) error { return s.LeaveRun(ctx, r.name) }) // or else its lease runs out
	}
}

func (r *Run) renew(ctx context.Context) func(*host.Session) error {
	return func(s *host.Session) error { return s.RenewRun(ctx, r.name) }
}

func (r *Run) prepare(ctx context.Context, opened host.Opened) error {
	if r.repo.URL == "" || opened.Ready {
		return nil
	}
	if r.hasWork() {
		r.barred = ErrGone
		return nil
	}
	var fetchErr error
	err := r.do(ctx, func(s *host.Session) error {
		var pack io.ReadCloser
		if !opened.Fetched {
			if pack, fetchErr = r.repo.fetch(ctx, []string{r.record.Head, r.record.Base}, opened.Haves); fetchErr != nil {
				return nil
			}
			defer pack.Close()
		}
		err := s.Prepare(ctx, r.name, r.record.Head, r.record.Base, pack)
		if errors.Is(err, host.ErrFetch) {
			fetchErr = err // not the host's fault
		}
		return err
	})
	return cmp.Or(fetchErr, err)
}

// Finish stops what the run is still doing, frees its place and removes its working copy.
// Its steps can still be repeated, with the same results.
func (r *Run) Finish(ctx context.Context) error { return r.FinishAfter(ctx, nil) }

// FinishAfter is Finish for a run that counts as failed, unless failure is nil.
func (r *Run) FinishAfter(ctx context.Context, failure error) error {
	outcome := Finished
	if failure != nil {
		outcome = Broken
	}
	err := r.do(ctx, r.renew(ctx))
	if errors.Is(err, ErrCancelled) || errors.Is(err, ErrFinished) {
		return nil // whoever cancelled it ends it, once its agent has stopped
	} else if err != nil {
		return err
	}
	// A gateway that is down must not keep the place taken. The turn's deadline holds in any case.
	_ = r.abortTurns(ctx, Info{Agent: r.agent, Subject: r.record.Subject, name: r.name}, r.records, true)
	r.barred = ErrFinished
	return r.do(ctx, func(s *host.Session) error { return s.EndRun(ctx, r.name, string(outcome)) })
}

// Close detaches. Unless the run is finished, it keeps its place for three minutes, or until its turn's deadline or its checks' end.
func (r *Run) Close() {
	r.stop()
	r.background.Wait()
	r.close()
}

// Tokens is the sum over the run's turns that have ended.
func (r *Run) Tokens() (sum Tokens) {
	for name, data := range r.records {
		if strings.HasSuffix(name, ".tokens") {
			sum = sum.Add(costIn(data).Tokens)
		}
	}
	return sum
}

// Tokens counts a model's tokens by kind.
type Tokens = gateway.Usage

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // records hold only what JSON can
	}
	return data
}

// recorded decodes a record, if the run has it.
func (r *Run) recorded(name string, into any) (bool, error) {
	data, ok := r.records[name]
	if !ok {
		return false, r.barred
	}
	if err := json.Unmarshal(data, into); err != nil {
		return false, fmt.Errorf("reading the run's record %s: %w", name, err)
	}
	return true, nil
}

// keep stores a record, or replaces value with the one that another controller stored first.
func keep[T any](ctx context.Context, r *Run, name string, value *T, hold time.Duration) error {
	return r.do(ctx, func(s *host.Session) error {
		data, err := s.KeepRecord(ctx, r.name, name, encode(value), hold)
		if data != nil {
			r.records[name], *value = data, *new(T)
			err = cmp.Or(err, json.Unmarshal(data, value))
		}
		return err
	})
}

func checkStep(name string) error {
	if !stepName().MatchString(name) {
		return fmt.Errorf("%q cannot name a step: use up to 64 letters, digits, - and _", name)
	}
	return nil
}
