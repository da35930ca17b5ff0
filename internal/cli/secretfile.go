package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"

	"github.com/clawup/clawup/internal/folderlock"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
)

var errNoSecretFile = errors.New("the repo has no " + secret.FileName + ": run `clawup key` to make it")

func (r *repo) secretFile() (*secret.File, error) {
	data, err := os.ReadFile(filepath.Join(r.dir, secret.FileName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoSecretFile
	} else if err != nil {
		return nil, err
	}
	var problems problem.List
	return secret.ParseFile(secret.FileName, data, &problems), problems.Err()
}

func (r *repo) writeSecretFile(file *secret.File) error {
	return maybe.WriteFile(filepath.Join(r.dir, secret.FileName), file.Marshal(), 0o644)
}

// withFilesLocked keeps commands that run side by side from losing each other's change.
func (r *repo) withFilesLocked(do func() error) error {
	lock, err := folderlock.Take(context.Background(), r.dir)
	if err != nil {
		return fmt.Errorf("locking the fleet's files: %w", err)
	}
	defer lock.Close()
	return do()
}

func (r *repo) editSecretFile(edit func(*secret.File) error) error {
	return r.withFilesLocked(func() error {
		file, err := r.secretFile()
		if err != nil {
			return err
		}
		if err := edit(file); err != nil {
			return err
		}
		return r.writeSecretFile(file)
	})
}
