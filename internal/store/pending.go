package store

import "context"

// Pending reports whether a job of this kind and with this key waits, runs or will be tried again.
func (s *Store) Pending(ctx context.Context, key, kind string) (pending bool, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM river_job
		WHERE state IN ('available', 'running', 'retryable', 'scheduled') AND `+jobKey+` = $1 AND kind = $2)`, key, kind).Scan(&pending)
	return pending, err
}

// Queued returns the key of each job of a kind that is to run and is not running: once for each job, and also for one that waits for a retry.
func (s *Store) Queued(ctx context.Context, kind string) ([]string, error) {
	return column[string](context.WithoutCancel(ctx), s.db,
		"SELECT "+jobKey+" FROM river_job WHERE kind = $1 AND state IN ('available', 'retryable', 'scheduled')", kind)
}
