package drift

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
)

const stateVersion = 1

// state is what is remembered of one repo. It is a stored format, and holds no secret and no agent's writing.
// What the owner is to hear enters the outbox in the write that marks it as told, so a crash neither loses nor doubles it.
type state struct {
	Version  int          `json:"version"`
	Notify   fleet.Notify `json:"notify"`   // of the last manifest that could be read
	Deployed string       `json:"deployed"` // the commit of the last apply, if that succeeded
	// Troubles has, for applies, sweeps and backups, the failure that the owner knows of.
	Troubles     map[string]string     `json:"troubles"`
	FailedSweeps int                   `json:"failedSweeps"`      // in a row
	Hosts        map[string]*hostState `json:"hosts"`             // only those with something to remember
	Metered      bool                  `json:"metered,omitempty"` // a budget may have paused an agent
	Heard        map[string]time.Time  `json:"heard,omitempty"`   // by agent: when its last heartbeat began that has been passed on
	LastBackup   time.Time             `json:"lastBackup"`        // when one was last tried, or else first scheduled
	Outbox       []string              `json:"outbox"`
	Dropped      int                   `json:"dropped"` // from a full outbox
}

// The keys of Troubles.
const applies, sweeps, backups = "apply", "sweep", "backup"

const (
	maxOutbox = 100
	maxLine   = 1200 // bytes
)

// update is not cut short by ctx, since it records what has already happened.
func (f *Flow) update(ctx context.Context, repo string, change func(*state)) error {
	var s state
	err := f.Update(context.WithoutCancel(ctx), repo, func(stored string) (string, error) {
		s = state{Version: stateVersion, Troubles: map[string]string{}, Hosts: map[string]*hostState{}}
		if stored != "" {
			if err := json.Unmarshal([]byte(stored), &s); s.Version > stateVersion {
				return "", fmt.Errorf("a newer clawup wrote the record of %s's alerts (version %d; this one knows %d): upgrade clawup", repo, s.Version, stateVersion)
			} else if err != nil {
				return "", err
			}
		}
		known := len(s.Outbox)
		change(&s)
		for i := known; i < len(s.Outbox); i++ {
			s.Outbox[i] = markdown.Cut(markdown.Printable(f.Redactor.Redact(s.Outbox[i])), maxLine)
		}
		if over := len(s.Outbox) - maxOutbox; over > 0 {
			s.Outbox, s.Dropped = s.Outbox[over:], s.Dropped+over
		}
		text, err := json.Marshal(s)
		return string(text), err
	})
	if err == nil {
		f.live.Store(strings.ToLower(repo), s.live())
	}
	return err
}

func (f *Flow) read(ctx context.Context, repo string) (found state, err error) {
	err = f.update(ctx, repo, func(s *state) { found = *s })
	return found, err
}

// fail tells of a failure, unless it is the one that the owner knows of.
func (s *state) fail(subject, failure, text string) {
	if s.Troubles[subject] != failure {
		s.Troubles[subject], s.Outbox = failure, append(s.Outbox, text)
	}
}

func (s *state) succeed(subject, text string) {
	if s.Troubles[subject] != "" {
		delete(s.Troubles, subject)
		s.Outbox = append(s.Outbox, text)
	}
}

func (s *state) live() (hosts []reconcile.HostStatus) {
	for _, name := range slices.Sorted(maps.Keys(s.Hosts)) {
		hosts = append(hosts, reconcile.HostStatus{Host: name, Fault: s.Hosts[name].Fault, Edited: s.Hosts[name].Edited})
	}
	return hosts
}

// Live returns the faults and edits that the last sweep found, from memory. After a restart, Due loads them.
func (f *Flow) Live(repo string) []reconcile.HostStatus {
	kept, _ := f.live.Load(strings.ToLower(repo))
	hosts, _ := kept.([]reconcile.HostStatus)
	return hosts
}

// Due reports whether an alert waits to be sent, and whether a backup is to be taken.
func (f *Flow) Due(ctx context.Context, repo string, now time.Time) (alert, backup bool, err error) {
	err = f.update(ctx, repo, func(s *state) {
		if f.Backups.Schedule != nil && s.LastBackup.IsZero() {
			s.LastBackup = now
		}
		alert, backup = len(s.Outbox) > 0, f.Backups.due(s.LastBackup, now)
	})
	return alert, backup, err
}
