package hetzner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/clawup/clawup/internal/cloud/settle"
)

const (
	actionsPerRequest = 25
	longestActionPoll = 4 * time.Second
)

// actionWatcher polls the actions of all callers together. Fifty hosts that each polled for their own
// would use up the hour's requests in under three minutes.
type actionWatcher struct {
	api   *hcloud.Client
	retry settle.API

	mu      sync.Mutex
	waiting map[int64]waiter
	newest  time.Time          // when the last action was added
	stop    context.CancelFunc // ends the polling; nil while there is none
}

type waiter chan<- error

// wait returns once all the actions have succeeded, or one has failed.
func (w *actionWatcher) wait(ctx context.Context, actions ...*hcloud.Action) error {
	var running []int64
	for _, action := range actions {
		switch {
		case action == nil:
		case action.Status == hcloud.ActionStatusRunning:
			running = append(running, action.ID)
		case action.Error() != nil:
			return action.Error()
		}
	}
	results := make(chan error, len(running))
	w.add(running, results)
	defer w.remove(running)
	for range running {
		select {
		case err := <-results:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return fmt.Errorf("waiting for actions %v: %w", running, ctx.Err())
		}
	}
	return nil
}

// await waits for the action that an SDK call returned.
func (w *actionWatcher) await(ctx context.Context) func(*hcloud.Action, *hcloud.Response, error) error {
	return func(action *hcloud.Action, _ *hcloud.Response, err error) error {
		if err != nil {
			return err
		}
		return w.wait(ctx, action)
	}
}

func (w *actionWatcher) add(ids []int64, results waiter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		w.waiting[id], w.newest = results, time.Now()
	}
	if w.stop == nil && len(w.waiting) > 0 {
		var ctx context.Context
		ctx, w.stop = context.WithCancel(context.Background())
		go w.poll(ctx)
	}
}

func (w *actionWatcher) remove(ids []int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		delete(w.waiting, id)
	}
	if w.stop != nil && len(w.waiting) == 0 {
		w.stop()
		w.stop = nil
	}
}

func (w *actionWatcher) snapshot() (ids []int64, newest time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.waiting)), w.newest
}

func (w *actionWatcher) poll(ctx context.Context) {
	for {
		if _, newest := w.snapshot(); w.retry.Pace.Pause(ctx, newest, longestActionPoll) != nil {
			return
		}
		ids, _ := w.snapshot()
		for batch := range slices.Chunk(ids, actionsPerRequest) {
			actions, err := settle.Do(ctx, w.retry, func(ctx context.Context) ([]*hcloud.Action, error) {
				actions, _, err := w.api.Action.List(ctx, hcloud.ActionListOpts{ID: batch})
				return actions, err
			})
			if ctx.Err() != nil {
				return
			}
			w.deliver(batch, actions, err)
		}
	}
}

func (w *actionWatcher) deliver(ids []int64, actions []*hcloud.Action, pollErr error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		result := pollErr
		switch i := slices.IndexFunc(actions, func(a *hcloud.Action) bool { return a.ID == id }); {
		case pollErr != nil:
		case i < 0:
			result = settle.Pending(fmt.Sprintf("action %d is not listed", id))
		case actions[i].Status == hcloud.ActionStatusRunning:
			continue
		default:
			result = actions[i].Error()
		}
		if results, ok := w.waiting[id]; ok {
			results <- result
			delete(w.waiting, id)
		}
	}
}
