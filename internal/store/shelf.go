package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// ErrNoRecord means that a shelf never had a record, or has dropped it.
var ErrNoRecord = errors.New("there is no such record")

// Shelf is a place for records, with its bounds. Past them, the oldest records go.
type Shelf struct {
	Name string
	Life time.Duration
	Most int // records
	Room int // bytes
}

// Record is a piece of history. It holds no secret.
type Record struct {
	ID   string
	Head string // short enough to list
	Body string `json:"-"`

	// The shelf sets these.
	At   time.Time
	Size int
}

// surplus returns those of a shelf's records, which come newest first, that it has no place for.
func (s Shelf) surplus(records []Record) []Record {
	size := 0
	for i, r := range records {
		if size += r.Size; i >= s.Most || size > s.Room || s.expired(r) {
			return records[i:]
		}
	}
	return nil
}

func (s Shelf) expired(r Record) bool { return time.Since(r.At) > s.Life }

// Put writes records, in place of any with the same id.
func (s *Store) Put(ctx context.Context, shelf Shelf, records ...Record) error {
	_, err := s.shelve(ctx, shelf, "UPDATE SET at = $3, expires = $4, size = $5, head = $6, body = $7", records)
	return err
}

// First is true for only the first call with this id, whichever replica makes it, for as long as the shelf keeps that.
func (s *Store) First(ctx context.Context, shelf Shelf, id string) (bool, error) {
	written, err := s.shelve(ctx, shelf, "NOTHING", []Record{{ID: id}})
	return written == 1 && err == nil, err
}

func (s *Store) shelve(ctx context.Context, shelf Shelf, onConflict string, records []Record) (written int, err error) {
	err = s.transact(context.WithoutCancel(ctx), func(ctx context.Context, tx write) error {
		now := time.Now()
		if _, err := tx.ExecContext(ctx, "DELETE FROM record WHERE expires < $1", now.UnixMicro()); err != nil {
			return err
		}
		for _, r := range records {
			ids, err := column[string](ctx, tx, "INSERT INTO record VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (shelf, id) DO "+onConflict+" RETURNING id",
				shelf.Name, r.ID, now.UnixMicro(), now.Add(shelf.Life).UnixMicro(), len(r.Head)+len(r.Body), r.Head, r.Body)
			if err != nil {
				return err
			}
			written += len(ids)
		}
		all, err := heads(ctx, tx, shelf)
		for _, r := range shelf.surplus(all) {
			if err == nil {
				_, err = tx.ExecContext(ctx, "DELETE FROM record WHERE shelf = $1 AND id = $2", shelf.Name, r.ID)
			}
		}
		return err
	})
	return written, err
}

// Heads lists a shelf's records without their bodies, the last written first.
func (s *Store) Heads(ctx context.Context, shelf Shelf) ([]Record, error) {
	return heads(context.WithoutCancel(ctx), s.db, shelf)
}

func heads(ctx context.Context, db querier, shelf Shelf) (records []Record, _ error) {
	rows, err := db.QueryContext(ctx, "SELECT id, at, size, head FROM record WHERE shelf = $1 AND expires >= $2 ORDER BY at DESC, id", shelf.Name, time.Now().UnixMicro())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var r Record
		var at int64
		if err := rows.Scan(&r.ID, &at, &r.Size, &r.Head); err != nil {
			return nil, err
		}
		r.At = time.UnixMicro(at)
		records = append(records, r)
	}
	return records, rows.Err()
}

// Get returns a record, or ErrNoRecord.
func (s *Store) Get(ctx context.Context, shelf Shelf, id string) (Record, error) {
	r := Record{ID: id}
	var at int64
	err := s.db.QueryRowContext(context.WithoutCancel(ctx), "SELECT at, size, head, body FROM record WHERE shelf = $1 AND id = $2 AND expires >= $3",
		shelf.Name, id, time.Now().UnixMicro()).Scan(&at, &r.Size, &r.Head, &r.Body)
	if errors.Is(err, sql.ErrNoRows) {
		return Record{}, ErrNoRecord
	}
	r.At = time.UnixMicro(at)
	return r, err
}
