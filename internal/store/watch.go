package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"
)

// UpdateWatch hands change what is remembered of a repo's fleet, at first "", and keeps what it returns.
// No replica writes meanwhile, so change must be quick.
func (s *Store) UpdateWatch(ctx context.Context, repo string, change func(state string) (string, error)) error {
	repo = strings.ToLower(repo)
	return s.transact(ctx, func(ctx context.Context, tx write) error {
		var before string
		if err := tx.QueryRowContext(ctx, "SELECT state FROM watch WHERE repo = $1", repo).Scan(&before); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		after, err := change(before)
		if err == nil && after != before {
			_, err = tx.ExecContext(ctx, "INSERT INTO watch VALUES ($1, $2) ON CONFLICT (repo) DO UPDATE SET state = $2", repo, after)
		}
		return err
	})
}

// Due cuts time into periods, and is true for only the first call with this name in each, whichever replica makes it.
func (s *Store) Due(ctx context.Context, name string, now time.Time, period time.Duration) (due bool, err error) {
	err = s.transact(ctx, func(ctx context.Context, tx write) error {
		won, err := column[string](ctx, tx, `INSERT INTO clock VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET period = $2 WHERE clock.period < $2 RETURNING name`, name, now.Truncate(period).UnixMilli())
		due = len(won) > 0
		return err
	})
	return due && err == nil, err
}

// Watched returns what UpdateWatch has kept under the names that start with a plain word. It waits for no other replica.
func (s *Store) Watched(ctx context.Context, prefix string) ([]string, error) {
	return column[string](context.WithoutCancel(ctx), s.db, "SELECT state FROM watch WHERE repo LIKE $1", strings.ToLower(prefix)+"%")
}
