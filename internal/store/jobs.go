package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/clawup/clawup/internal/nap"
)

const (
	// River waits n^4 seconds after the nth failure, so these attempts span about half a day.
	maxAttempts = 12
	// JobTimeout ends a job that would otherwise hold its key for ever.
	JobTimeout = 3 * time.Hour
	// A job that can give way looks this often for one that asks it to.
	glance = 200 * time.Millisecond
	// Replicas may differ in their settings for as long as it takes to replace them one by one.
	rollout = 15 * time.Minute
)

// Job is work to do, stored as JSON. It must be safe to run again, and hold no secret.
type Job interface{ Kind() string }

// Entry is a job and the queue where it waits.
type Entry struct {
	Queue string
	Job   Job
	// Jobs with one Key run one at a time, whatever their queues and replicas, and within a queue the oldest first.
	// One that waits for its key takes no worker, and one that waits for a retry does not hold its key.
	Key string
	// Overtakes asks the job that is running with this key to give way: see Overtaken.
	Overtakes bool
}

// Options say how jobs run.
type Options struct {
	Queues map[string]int // how many jobs of each queue run at once on this replica
	Grace  time.Duration  // how long Stop lets running jobs go on before it cancels them
	// Poll is how often queues look for retries that have come due: each second if zero. A new job does not wait for it.
	Poll time.Duration
}

type rowKey struct{}

// Handle names the function that does jobs of one type. Call it before Start.
// A job that returns an error runs again later, and the error's text is stored.
// Its context is cancelled if the replica loses the database, and it must then end within three seconds.
func Handle[T Job](s *Store, work func(context.Context, T) error) {
	river.AddWorker(s.workers, river.WorkFunc(func(ctx context.Context, job *river.Job[T]) error {
		t := ctx.Value(termKey{}).(*term)
		ctx, cancel := context.WithCancel(context.WithValue(ctx, rowKey{}, job.JobRow))
		defer cancel()
		defer context.AfterFunc(t.lost, cancel)()
		if err := t.lost.Err(); err != nil {
			return err
		}
		if err := work(ctx, job.Args); err != nil {
			if strings.ContainsRune(err.Error(), 0) { // PostgreSQL would refuse it, and the job would never end
				return errors.New(strings.ReplaceAll(err.Error(), "\x00", ""))
			}
			return err
		}
		if err := t.complete(context.WithoutCancel(ctx), job.ID); err != nil {
			s.log.Warn("could not note at once that a job is done", "job", job.Kind, "error", err) // River tries next
		}
		return nil
	}))
}

// Later is the error with which a job asks to run again after a wait, without using up an attempt.
func Later(wait time.Duration) error { return river.JobSnooze(max(wait, 0)) }

// Tries tells the job with this context which attempt this is, and how long ago the job was stored.
func Tries(ctx context.Context) (attempt int, age time.Duration) {
	row := ctx.Value(rowKey{}).(*rivertype.JobRow)
	return row.Attempt, time.Since(row.CreatedAt)
}

// Pass is what the job with this context returns if this replica is not set up for it.
// The job is offered to the others for a while, and then dropped.
func (s *Store) Pass(ctx context.Context) error {
	if s.shared && time.Since(ctx.Value(rowKey{}).(*rivertype.JobRow).CreatedAt) < rollout {
		return Later(time.Second + rand.N(2*time.Second)) // after a fixed wait, the same replica would look first each time
	}
	return nil
}

// Overtaken returns a context that ends with that of a running job, or sooner if an Entry has overtaken the job since it started.
// It is for the job to give way or not.
func (s *Store) Overtaken(ctx context.Context) context.Context {
	job := ctx.Value(rowKey{}).(*rivertype.JobRow).ID
	ahead, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for overtaken := false; !overtaken && nap.For(ctx, glance); {
			// After an error, the next glance asks again. SQLite's one connection is not to be interrupted.
			_ = s.db.QueryRowContext(context.WithoutCancel(ctx), "SELECT overtaken FROM turn WHERE job = $1", job).Scan(&overtaken)
		}
	}()
	return ahead
}
