// Package daemon is the poller that `clawup start` leaves running: it works a fleet's tickets, takes in edits to the
// fleet's files and keeps its local gateways up. It starts a program, so only the command line may import it.
package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/nap"
)

const (
	stateVersion = 1
	glance       = 200 * time.Millisecond // between two looks for a request
)

// ErrRunning means that the fleet has a poller already.
var ErrRunning = errors.New("the fleet's poller is running already")

// Home is the folder of one fleet's poller. Other commands reach the poller through files in it,
// so that none signals a process id which may be another program's by now.
type Home string

func (h Home) path(name string) string { return filepath.Join(string(h), name) }

// Log is the path of the poller's log.
func (h Home) Log() string { return h.path("poller.log") }

// State is what a poller tells of itself. Its text is free of secrets.
type State struct {
	Version int       `json:"version"`
	Running bool      `json:"running"`
	Process int       `json:"process,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Folder  string    `json:"folder,omitempty"` // of the fleet's files
	Log     string    `json:"log,omitempty"`

	Edit    string  `json:"editProblem,omitempty"`    // why the fleet's files are not what runs
	Tickets string  `json:"ticketsProblem,omitempty"` // why the last look at the board failed
	Gateway string  `json:"gatewayProblem,omitempty"` // why a gateway could not be started again
	Relay   string  `json:"relayProblem,omitempty"`   // why what heartbeats have found could not be passed on
	Alerts  []Alert `json:"alerts,omitempty"`         // the last that had no other place to go

	Looked bool                 `json:"looked,omitempty"` // at the board, at least once
	Heard  map[string]time.Time `json:"heard,omitempty"`  // by agent, the last heartbeat that has been dealt with
}

// Alert is a message for the fleet's owner.
type Alert struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

// State reads what the poller, or else the last one, has told.
func (h Home) State() (state State, err error) {
	if data, err := os.ReadFile(h.path("state.json")); err == nil {
		if json.Unmarshal(data, &state) != nil && state.Version <= stateVersion { // a power cut can damage it, and it holds only news
			state = State{}
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return state, err
	}
	if state.Version > stateVersion {
		return State{}, fmt.Errorf("a newer clawup has run the poller in %s: upgrade this one", h)
	}
	if state.Running, err = h.held(); !state.Running {
		state = state.lasting()
	}
	state.Version = stateVersion
	return state, err
}

// lasting is what outlives a poller.
func (s State) lasting() State {
	return State{Version: stateVersion, Log: s.Log, Alerts: s.Alerts, Heard: s.Heard}
}

func (h Home) write(state State) error {
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return maybe.WriteFile(h.path("state.json"), data, 0o600)
}

func (h Home) held() (bool, error) {
	lock := flock.New(h.path("lock"))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && !free, err
}

// hold makes this process the fleet's one poller until release. The context ends when another asks it to stop.
func (h Home) hold(ctx context.Context, asked func(flow.Job)) (_ context.Context, release func(), err error) {
	if err := os.MkdirAll(string(h), 0o700); err != nil {
		return nil, nil, err
	}
	lock := flock.New(h.path("lock"))
	patience, cancel := context.WithTimeout(ctx, glance) // whoever only looks has the lock for a moment
	defer cancel()
	if locked, err := lock.TryLockContext(patience, glance/20); !locked {
		if errors.Is(err, context.DeadlineExceeded) {
			err = ErrRunning
		}
		return nil, nil, err
	}
	last, err := h.State()
	if err == nil {
		err = h.write(last.lasting()) // or the last poller would seem to run again
	}
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	stale, _ := filepath.Glob(h.path("resume-*"))   // at worst one is carried out late
	for _, request := range append(stale, "stop") { // those were for an earlier poller, and Stop asks again
		h.take(filepath.Base(request))
	}
	ctx, stop := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		h.hear(ctx, stop, asked)
	}()
	return ctx, func() {
		stop()
		<-ended
		lock.Close()
	}, nil
}

// hear carries out the requests that other commands leave, until ctx ends.
func (h Home) hear(ctx context.Context, stop func(), asked func(flow.Job)) {
	for nap.For(ctx, glance) {
		entries, _ := os.ReadDir(string(h)) // the next look tries again
		for _, entry := range entries {
			switch request, agent, _ := strings.Cut(entry.Name(), "-"); {
			case request == "stop" && h.take(entry.Name()):
				stop()
			case request == "wake" && h.take(entry.Name()):
				asked(flow.Route{})
			case request == "resume" && h.take(entry.Name()):
				asked(flow.Resume{Agent: agent})
			}
		}
	}
}

func (h Home) ask(request string) error { return os.WriteFile(h.path(request), nil, 0o600) }
func (h Home) take(request string) bool { return os.Remove(h.path(request)) == nil }

// Wake has the poller look at the board and the heartbeats now. It reports whether there is one.
func (h Home) Wake() (running bool, err error) { return h.askIfRunning("wake") }

// Resumed tells the poller of a Resume, which it would not notice for minutes, since it remembers the ledgers.
func (h Home) Resumed(job flow.Resume) error {
	_, err := h.askIfRunning("resume-" + job.Agent)
	return err
}

func (h Home) askIfRunning(request string) (running bool, err error) {
	if running, err = h.held(); running {
		err = h.ask(request)
	}
	return running, err
}

// Stop ends the poller, and waits until it is gone. It reports whether there was one.
func (h Home) Stop(ctx context.Context) (was bool, err error) {
	for {
		if running, err := h.held(); !running {
			return was, err
		}
		was = true
		if err := h.ask("stop"); err != nil {
			return was, err
		} else if !nap.For(ctx, glance/4) {
			return was, fmt.Errorf("waiting for the poller to stop: %w", ctx.Err())
		}
	}
}
