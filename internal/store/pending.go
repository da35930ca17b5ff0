package store

import "context"

// isPending is SQL for a job that waits, runs or will be tried again.
const isPending = "state IN ('available', 'running', 'retryable', 'scheduled')"

// Pending reports whether a job of this kind and with this key waits, runs or will be tried again.
func (s *Store) Pending(ctx context.Context, key, kind string) (pending bool, err error) {
	err = s.db.QueryRowContext(ctx,
		"SELECT EXISTS (SELECT 1 FROM river_job WHERE "+isPending+" AND "+jobKey+" = $1 AND kind = $2)", key, kind).Scan(&pending)
	return pending, err
}

// Queued returns the key of each job of a kind that is to run and is not running: once for each job, and also for one that waits for a retry.
func (s *Store) Queued(ctx context.Context, kind string) ([]string, error) {
	return column[string](context.WithoutCancel(ctx), s.db,
		"SELECT "+jobKey+" FROM river_job WHERE kind = $1 AND state IN ('available', 'retryable', 'scheduled')", kind)
}

// PendingKeys returns the keys for which Pending is true. All jobs of the kind must have one.
func (s *Store) PendingKeys(ctx context.Context, kind string) ([]string, error) {
	return column[string](context.WithoutCancel(ctx), s.db,
		"SELECT DISTINCT "+jobKey+" FROM river_job WHERE kind = $1 AND "+isPending, kind)
}

// Waiting reports whether a job of this kind and with this key is ready to run.
func (s *Store) Waiting(ctx context.Context, key, kind string) (waiting bool, err error) {
	err = s.db.QueryRowContext(ctx,
		"SELECT EXISTS (SELECT 1 FROM river_job WHERE "+jobKey+" = $1 AND state = 'available' AND kind = $2)", key, kind).Scan(&waiting)
	return waiting, err
}

// Unfinished counts the jobs that wait, run or will be tried again.
func (s *Store) Unfinished(ctx context.Context) (n int, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT count(*) FROM river_job WHERE "+isPending).Scan(&n)
	return n, err
}
