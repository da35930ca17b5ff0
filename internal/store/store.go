// Package store is the App's database: its durable jobs and the little else that it remembers.
// It is SQLite for one process, or PostgreSQL for several replicas.
// It holds no secret and no webhook payload, and losing it loses only history.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
)

// writeTimeout ends the wait for a database that has gone silent.
const writeTimeout = 20 * time.Second

// engine is all that differs between the two databases.
type engine interface {
	// now is SQL for the time, in the form that River keeps.
	now() string
	// hasSchema is a query that says whether the table of the schema's version exists.
	hasSchema() string
	// adopt is SQL that makes version 1 of a database from before that table, or "" if this is not one.
	adopt(ctx context.Context) (string, error)
	// alone runs do while no other replica is in a call of alone.
	alone(ctx context.Context, do func() error) error
	// lockWrites makes other transactions wait until this one ends.
	lockWrites(ctx context.Context, tx *sql.Tx) error
	// wakeOthers tells the other replicas that a queue has a job, once tx commits.
	wakeOthers(ctx context.Context, tx *sql.Tx, queue string) error
	// join shows a replica as alive until leave is called. If it cannot keep that up, it calls lose.
	join(ctx context.Context, replica int64, lose func(error)) (leave func(), err error)
	// dead lists the other replicas whose jobs may be taken from them.
	dead(ctx context.Context, self int64) ([]int64, error)
}

// Store is an open data folder and its database. One process has the folder at a time.
type Store struct {
	db      *sql.DB
	engine  engine
	shared  bool
	driver  riverdriver.Driver[*sql.Tx]
	lock    *flock.Flock
	log     *slog.Logger
	workers *river.Workers
	intake  intake
	line    chan struct{} // holds a token while a transaction other than the intake's runs
	wakes   wakes
	stop    func() // set by Start
}

// Open creates or upgrades the PostgreSQL database at url or, if that is empty, the SQLite database in dir.
func Open(ctx context.Context, dir, url string, log *slog.Logger) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "clawup.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another clawup process is using %s: stop it, or give this one its own data folder", dir)
	}
	s := &Store{shared: url != "", lock: lock, log: log, workers: river.NewWorkers(), wakes: make(wakes, 256)}
	s.intake.writer, s.line = make(chan struct{}, 1), make(chan struct{}, 1)
	var err error
	name := filepath.Join(dir, "clawup.db")
	if s.shared {
		name, err = "the PostgreSQL database", s.openPostgres(ctx, url)
	} else {
		err = s.openSQLite(name)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", name, err), lock.Unlock())
	}
	if err = s.engine.alone(ctx, func() error { return s.migrate(ctx) }); err == nil {
		s.intake.client, err = river.NewClient(driver{Driver: s.driver}, &river.Config{Logger: s.riverLog(), MaxAttempts: maxAttempts})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", name, err), s.Close())
	}
	return s, nil
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err := schemaVersion(ctx, s.db, s.engine)
	return err
}

// Close releases the data folder. Stop the jobs first.
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.lock.Unlock()) }

// write is a transaction, and the queues that have a job to start once it commits.
type write struct {
	*sql.Tx
	wake map[string]bool
}

// transact runs one transaction at a time, across replicas too, so what one has read stays true until it commits.
// Each is a few statements long and waits for nothing outside the database.
func (s *Store) transact(ctx context.Context, do func(context.Context, write) error) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	select {
	case s.line <- struct{}{}:
		defer func() { <-s.line }()
		return s.transactNext(ctx, do)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// transactNext skips the line, so that a webhook waits for one of this replica's other transactions at most.
// The pool alone would serve those that wait for it in a random order.
func (s *Store) transactNext(ctx context.Context, do func(context.Context, write) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // fails only after a commit
	if err := s.engine.lockWrites(ctx, tx); err != nil {
		return err
	}
	w := write{tx, map[string]bool{}}
	if err := do(ctx, w); err != nil {
		return err
	}
	for queue := range w.wake {
		if err := s.engine.wakeOthers(ctx, tx, queue); err != nil {
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	for queue := range w.wake {
		s.wakes.send(queue)
	}
	return nil
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// column returns the one column of a query's rows.
func column[T any](ctx context.Context, db querier, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// placeholders joins n copies of format, in which %d counts from 1.
func placeholders(format string, n int) string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(list, ", ")
}
