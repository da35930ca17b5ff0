// Package store is the App's database: its durable jobs and the little else that it remembers.
// It holds no secret and no webhook payload, and losing it loses only history.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/riverqueue/river"
	_ "modernc.org/sqlite" // registers the driver
)

// A commit is on disk when it returns, since GitHub never repeats a webhook that was acknowledged.
const pragmas = "_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate"

// Store is an open data folder. One process has it at a time.
type Store struct {
	db      *sql.DB
	lock    *flock.Flock
	log     *slog.Logger
	driver  *driver
	workers *river.Workers
	client  *river.Client[*sql.Tx] // set by Start
}

// Open creates or upgrades the database in dir.
func Open(ctx context.Context, dir string, log *slog.Logger) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "clawup.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another clawup process is using %s: stop it, or give this one its own data folder", dir)
	}
	file := filepath.Join(dir, "clawup.db")
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(file)}).EscapedPath()+"?"+pragmas)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	db.SetMaxOpenConns(1) // SQLite has one writer; waiting for the connection is faster than retrying on SQLITE_BUSY
	s := &Store{db: db, lock: lock, log: log, driver: newDriver(db), workers: river.NewWorkers()}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", file, err), s.Close())
	}
	return s, nil
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := schemaVersion(ctx, s.db)
	return err
}

// Close releases the data folder. Stop the jobs first.
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.lock.Unlock()) }

func (s *Store) transact(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // fails only after a commit
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}
