package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/riverqueue/river/rivermigrate"
)

// migrations only grows: a database's version is the number of them that it has had. Each runs on both databases.
// Raising riverSchema, or changing what a stored job means, also takes a new entry, so that older releases refuse the result.
var migrations = []string{
	`CREATE TABLE clawup_schema (version INTEGER PRIMARY KEY);
	 CREATE TABLE delivery (id TEXT PRIMARY KEY, received_at BIGINT NOT NULL);
	 CREATE INDEX delivery_age ON delivery (received_at);
	 CREATE TABLE fleet (id TEXT PRIMARY KEY, repo TEXT NOT NULL);
	 CREATE TABLE watch (repo TEXT PRIMARY KEY, state TEXT NOT NULL);
	 CREATE TABLE clock (name TEXT PRIMARY KEY, period BIGINT NOT NULL);
	 CREATE TABLE turn (job BIGINT PRIMARY KEY, key TEXT UNIQUE, replica BIGINT NOT NULL, overtaken BOOLEAN NOT NULL DEFAULT FALSE);
	 CREATE INDEX job_key ON river_job ((` + jobKey + `), state);`,
	`CREATE TABLE record (shelf TEXT, id TEXT, at BIGINT NOT NULL, expires BIGINT NOT NULL, size BIGINT NOT NULL,
		head TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (shelf, id));
	 CREATE INDEX record_age ON record (expires);`,
}

const riverSchema = 8

// schemaVersion refuses a version that this clawup does not know.
func schemaVersion(ctx context.Context, db *sql.DB, e engine) (version int, err error) {
	var exists bool
	if err := db.QueryRowContext(ctx, e.hasSchema()).Scan(&exists); err != nil || !exists {
		return 0, err
	}
	if err = db.QueryRowContext(ctx, "SELECT max(version) FROM clawup_schema").Scan(&version); version > len(migrations) {
		return 0, fmt.Errorf("a newer clawup wrote it (version %d; this one knows %d): upgrade clawup, or start with an empty database",
			version, len(migrations))
	}
	return version, err
}

func (s *Store) migrate(ctx context.Context) error {
	version, err := schemaVersion(ctx, s.db, s.engine)
	if err != nil || version == len(migrations) {
		return err
	}
	migrator, err := rivermigrate.New(s.driver, &rivermigrate.Config{Logger: s.riverLog()})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: riverSchema}); err != nil {
		return err
	}
	steps := slices.Clone(migrations)
	if version == 0 {
		adopt, err := s.engine.adopt(ctx)
		if err != nil {
			return err
		}
		steps[0] = cmp.Or(adopt, steps[0])
	}
	for ; version < len(steps); version++ {
		err := s.transact(ctx, func(ctx context.Context, tx write) error {
			_, err := tx.ExecContext(ctx, fmt.Sprintf("%s INSERT INTO clawup_schema VALUES (%d)", steps[version], version+1))
			return err
		})
		if err != nil {
			return fmt.Errorf("upgrading to version %d: %w", version+1, err)
		}
	}
	return nil
}
