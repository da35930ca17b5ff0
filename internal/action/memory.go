package action

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/secret"
)

// A sweep notes each repair as it begins. Those that begin together share a write.
const saveAfter = 3 * time.Second

// memory stands in for the App's database: it keeps the drift flow's state on GitHub, sealed with the fleet key.
// Without the key it lasts for one run.
type memory struct {
	*run

	mu     sync.Mutex
	loaded bool
	state  string
	timer  *time.Timer

	saving sync.Mutex // guards the rest, once loaded
	saved  string
	notes  []github.Note
}

func (m *memory) update(ctx context.Context, _ string, change func(string) (string, error)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.loaded {
		if err := m.retry(ctx, func() error { return m.load(ctx) }); err != nil {
			return err
		}
		m.loaded = true
	}
	state, err := change(m.state)
	if err != nil {
		return err
	}
	if m.state = state; m.timer == nil {
		m.timer = time.AfterFunc(saveAfter, func() { _ = m.save(ctx) }) // the run's last save reports a failure
	}
	return nil
}

// load skips a note that is forged or sealed with another key. At worst, an alert then comes again.
func (m *memory) load(ctx context.Context) (err error) {
	if m.controller.Key == nil {
		return nil
	}
	m.notes, err = m.gh.Notes(ctx)
	for _, note := range m.notes {
		if m.adopt(m.controller.Key, note.Text) {
			break
		}
	}
	return err
}

// adopt takes a note's state if one of the keys opens it. That of any but the first counts as unsaved,
// so that it is sealed again before a rotation drops the old key.
func (m *memory) adopt(keys *secret.Key, sealed string) bool {
	for i, key := range keys.Each() {
		if state, ok := unseal(key, sealed); ok {
			if m.state = state; i == 0 {
				m.saved = state
			}
			return true
		}
	}
	return false
}

func (m *memory) used() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.loaded
}

// save calls nobody if nothing has changed.
func (m *memory) save(ctx context.Context) error {
	m.saving.Lock()
	defer m.saving.Unlock()
	m.mu.Lock()
	state := m.state
	if m.timer != nil {
		m.timer.Stop()
		m.timer = nil
	}
	m.mu.Unlock()
	if state == m.saved || m.controller.Key == nil {
		return nil
	}
	note, err := m.gh.LeaveNote(ctx, m.settings.DefaultBranch, seal(m.controller.Key, state))
	if err != nil {
		return err
	}
	// One that stays is only clutter.
	left := slices.DeleteFunc(m.notes, func(old github.Note) bool { return m.gh.DropNote(ctx, old) == nil })
	m.saved, m.notes = state, append(left, note)
	return nil
}
