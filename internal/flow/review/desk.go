package review

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

const summaryKind = "resolver"

// desk is the scene with all else that the resolver goes by.
type desk struct {
	*scene
	talk
	comments github.Thread
	summary  *github.Comment
	ledger   ledger

	labelled bool  // a writer has put flow.ResolveLabel on
	stopped  int64 // the newest /clawup stop of a writer
	writers  map[string]bool
}

// sit reads the desk, with no call to a host. It is nil if the repo is not a work repo. Close its scene.
func (f *Flow) sit(ctx context.Context, gh *github.Client, pull flow.Pull) (*desk, error) {
	d := &desk{writers: map[string]bool{}}
	var talking errgroup.Group
	talking.Go(func() error { return d.readTalk(ctx, gh, pull.Number) })
	s, err := f.look(ctx, gh, pull, func(s *scene) error {
		works, err := s.awaitFleet()
		if err = cmp.Or(err, talking.Wait()); err != nil || !works {
			return err
		}
		d.scene, d.summary = s, d.comments.Comment(summaryKind)
		if d.ledger, err = readLedger(d.summary.Text); err != nil {
			return err
		}
		return d.readVoices(ctx)
	})
	if s == nil {
		_ = talking.Wait() // nothing is left running
		return nil, err
	}
	return d, nil
}

// refresh reads again what others may have changed during a run.
func (d *desk) refresh(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error { return d.readTalk(ctx, d.gh, d.pull.Number) })
	facts, err := d.gh.Pull(ctx, d.pull.Number)
	if talkErr := group.Wait(); talkErr != nil {
		return talkErr
	} else if err != nil {
		return err
	}
	d.facts, d.summary = facts, d.comments.Comment(summaryKind)
	return d.readVoices(ctx)
}

func (d *desk) readTalk(ctx context.Context, gh *github.Client, pull int) error {
	var group errgroup.Group
	group.Go(func() (err error) {
		d.threads, err = gh.ReviewThreads(ctx, pull)
		return err
	})
	group.Go(func() (err error) {
		d.reviews, err = gh.Reviews(ctx, pull)
		return err
	})
	group.Go(func() (err error) {
		d.comments, err = gh.Thread(ctx, pull)
		return err
	})
	return group.Wait()
}

// readVoices looks up the access of those who have spoken, labelled or said stop.
func (d *desk) readVoices(ctx context.Context) (err error) {
	var labeller string
	if d.facts.HasLabel(flow.ResolveLabel) {
		if labeller, err = d.gh.Labeller(ctx, d.pull.Number, flow.ResolveLabel); err != nil {
			return err
		}
	}
	if d.stopped, err = d.lastStop(ctx, d.comments, d.ledger.Asked); err != nil {
		return err
	}
	logins := []string{labeller}
	for _, r := range d.reviews {
		logins = append(logins, r.Author)
	}
	for _, thread := range d.threads {
		for _, c := range thread.Comments {
			logins = append(logins, c.Author)
		}
	}
	for i := range logins {
		logins[i] = strings.ToLower(logins[i])
	}
	logins = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(logins))), func(login string) bool { return login == "" || d.isAgent(login) })
	if err := d.readWriters(ctx, logins); err != nil {
		return err
	}
	d.voices = map[string]voice{}
	for _, login := range logins {
		if d.writers[login] {
			d.voices[login] = byWriter
		} else if d.fleet.Work.IsReviewBot(login) {
			d.voices[login] = byBot
		}
	}
	d.labelled = d.writers[strings.ToLower(labeller)]
	return nil
}

func (d *desk) readWriters(ctx context.Context, logins []string) error {
	unknown := slices.DeleteFunc(slices.Clone(logins), func(login string) bool {
		_, known := d.writers[login]
		return known || isBot(login)
	})
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(8)
	for _, login := range unknown {
		group.Go(func() error {
			can, err := d.gh.CanWrite(ctx, login)
			if mu.Lock(); err == nil {
				d.writers[login] = can
			}
			mu.Unlock()
			return err
		})
	}
	return group.Wait()
}
