package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/riverqueue/river/rivermigrate"
)

// migrations only grows: a database's version is the number of them that it has had.
// Raising riverSchema, or changing what a stored job means, also takes a new entry, so that older releases refuse the result.
var migrations = []string{
	`CREATE TABLE delivery (id TEXT PRIMARY KEY, received_at BIGINT NOT NULL);
	 CREATE INDEX delivery_age ON delivery (received_at);
	 CREATE TABLE fleet (id TEXT PRIMARY KEY, repo TEXT NOT NULL);`,
	`CREATE TABLE watch (repo TEXT PRIMARY KEY, state TEXT NOT NULL);`,
}

const riverSchema = 8

func schemaVersion(ctx context.Context, db *sql.DB) (version int, err error) {
	err = db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version)
	return version, err
}

func (s *Store) migrate(ctx context.Context) error {
	version, err := schemaVersion(ctx, s.db)
	if err != nil {
		return err
	}
	if version > len(migrations) {
		return fmt.Errorf("a newer clawup wrote it (version %d; this one knows %d): upgrade clawup, or use an empty data folder",
			version, len(migrations))
	}
	migrator, err := rivermigrate.New(s.driver, &rivermigrate.Config{Logger: s.riverLog()})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: riverSchema}); err != nil {
		return err
	}
	for ; version < len(migrations); version++ {
		err := s.transact(ctx, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, fmt.Sprintf("%s PRAGMA user_version = %d", migrations[version], version+1))
			return err
		})
		if err != nil {
			return fmt.Errorf("upgrading to version %d: %w", version+1, err)
		}
	}
	return nil
}
