package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/tracker"
)

var (
	first   = flow.Work{Agent: "writer", Item: "1"}
	second  = flow.Work{Agent: "writer", Item: "2"}
	errDown = errors.New("down")
)

// play polls every 30 seconds of a fake clock, and returns the seconds at which each job began. It wakes the poll at 10.
func play(t *testing.T, length time.Duration, do func(job flow.Job, now time.Duration) ([]flow.Job, error)) map[flow.Job][]int {
	began := map[flow.Job][]int{}
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		start := time.Now()
		j := &jobs{
			log: slog.New(slog.DiscardHandler), pause: time.Second, woken: make(chan struct{}, 1),
			every: func() time.Duration { return 30 * time.Second }, routed: func(error) {},
			do: func(_ context.Context, job flow.Job) ([]flow.Job, error) {
				mu.Lock()
				began[job] = append(began[job], int(time.Since(start).Seconds()))
				mu.Unlock()
				return do(job, time.Since(start))
			},
		}
		ctx, cancel := context.WithTimeout(t.Context(), length)
		defer cancel()
		time.AfterFunc(10*time.Second, j.wake)
		j.run(ctx)
	})
	return began
}

func TestJobs_WorkEachItemOnceAtATime_AndRouteAsOneEnds(t *testing.T) {
	began := play(t, 80*time.Second, func(job flow.Job, now time.Duration) ([]flow.Job, error) {
		switch {
		case job == first:
			time.Sleep(45 * time.Second)
		case job == second:
			time.Sleep(5 * time.Second)
		case now < 40*time.Second:
			return []flow.Job{first, first}, nil
		case now < 45*time.Second:
			return []flow.Job{first, second}, nil
		}
		return nil, nil
	})
	assert.Equal(t, []int{0}, began[first])
	assert.Equal(t, []int{40}, began[second])
	assert.Subset(t, began[flow.Route{}], []int{0, 10, 40, 45, 75})
}

func TestJobs_BackOffAfterErrors(t *testing.T) {
	began := play(t, 70*time.Second, func(_ flow.Job, now time.Duration) ([]flow.Job, error) {
		if now < 20*time.Second {
			return nil, errDown
		}
		return nil, nil
	})
	assert.Equal(t, []int{0, 1, 3, 7, 10, 26, 56}, began[flow.Route{}])

	began = play(t, 40*time.Second, func(job flow.Job, _ time.Duration) ([]flow.Job, error) {
		if job == first {
			return nil, errDown
		}
		return []flow.Job{first}, nil
	})
	assert.Equal(t, []int{0, 1, 3, 7, 15, 31}, began[first])
}

func TestJobs_WaitOutARateLimit_EvenIfWoken(t *testing.T) {
	began := play(t, 100*time.Second, func(_ flow.Job, now time.Duration) ([]flow.Job, error) {
		if now > 0 {
			return nil, nil
		}
		return []flow.Job{first}, fmt.Errorf("listing: %w", &tracker.RateLimitError{Until: time.Now().Add(90 * time.Second)})
	})
	assert.Equal(t, []int{0, 90}, began[first])
	assert.Equal(t, []int{0, 90}, began[flow.Route{}][:2])
}

func TestJobs_DoNotSpinOnAnItemThatStaysDue(t *testing.T) {
	began := play(t, time.Hour, func(job flow.Job, _ time.Duration) ([]flow.Job, error) {
		if job == first {
			return nil, nil
		}
		return []flow.Job{first}, nil
	})
	assert.InDelta(t, 120, len(began[first]), 10)
}
