package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// UpdateWatch hands change what is remembered of a repo's fleet, at first "", and keeps what it returns.
// No other call to the store runs meanwhile.
func (s *Store) UpdateWatch(ctx context.Context, repo string, change func(state string) (string, error)) error {
	repo = strings.ToLower(repo)
	return s.transact(ctx, func(tx *sql.Tx) error {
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
