package store

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// driver is River's SQLite driver with notifications passed in memory.
// The original polls a table for them every 50 ms, which one process has no need to do.
type driver struct {
	*riversqlite.Driver
	notifications chan *riverdriver.Notification
}

func newDriver(db *sql.DB) *driver {
	return &driver{riversqlite.New(db), make(chan *riverdriver.Notification, 256)}
}

func (d *driver) SupportsListenNotify() bool { return false }

func (d *driver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return listener{d.Driver.GetListener(params), d.notifications}
}

// wake tells a queue of a committed job.
func (d *driver) wake(queue string) {
	select {
	case d.notifications <- &riverdriver.Notification{Topic: "river_insert", Payload: fmt.Sprintf(`{"queue":%q}`, queue)}:
	default: // River's own poll finds the job
	}
}

type listener struct {
	riverdriver.Listener
	notifications <-chan *riverdriver.Notification
}

func (l listener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case n := <-l.notifications:
		return n, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// riverLog keeps River's warnings and drops its account of routine work.
func (s *Store) riverLog() *slog.Logger { return slog.New(warnings{s.log.Handler()}) }

type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
