package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
)

// credentials reads the environment, then the .env beside the manifest, then the key that `clawup key` kept.
func (r *repo) credentials() (controller.Config, error) {
	var dotenv map[string]string
	if data, err := secret.ReadDotenv(filepath.Join(r.dir, ".env")); err == nil {
		var problems problem.List
		if dotenv = secret.ParseDotenv(".env", data, &problems); problems.Failed() {
			return controller.Config{}, problems.Err()
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return controller.Config{}, err
	}
	getenv := func(name string) string { return cmp.Or(os.Getenv(name), dotenv[name]) }
	config, err := controller.FromEnv(getenv)
	if err != nil {
		return config, err
	}
	config.Local = openLocal
	prefixed := config.Fallback
	config.Fallback = func(name string) (string, error) {
		value, err := prefixed(name)
		return cmp.Or(value, getenv(name)), err
	}
	// A secrets.yaml that cannot be read is reported by whoever needs it.
	if file, err := r.secretFile(); err == nil && config.Key == nil {
		if config.Key, err = keptKey(file.FleetID); err != nil {
			return config, err
		}
	}
	return config, nil
}

func openRepoAndFleet(cmd *cobra.Command) (*repo, *controller.Fleet, error) {
	r, err := openRepo(cmd)
	if err != nil {
		return nil, nil, err
	}
	f, err := r.openFleet(cmd)
	return r, f, err
}

// openFleet opens the working tree's fleet, to act on it or look at it.
func (r *repo) openFleet(cmd *cobra.Command) (*controller.Fleet, error) {
	f, err := r.openOwnFleet(cmd.Context())
	if err == nil {
		cobra.OnFinalize(f.Close)
	}
	return f, err
}

// openOwnFleet is openFleet for a caller that closes the fleet.
func (r *repo) openOwnFleet(ctx context.Context) (*controller.Fleet, error) {
	config, err := r.credentials()
	if err != nil {
		return nil, err
	}
	return r.openWith(ctx, config)
}

func (r *repo) openWith(ctx context.Context, config controller.Config) (*controller.Fleet, error) {
	f, err := config.Open(ctx, r.tree, r.githubName())
	if err != nil {
		return nil, err
	}
	if r.git != nil {
		f.History = r.git.Versions
	}
	return f, nil
}

func keyPath(fleetID string) (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "clawup", "keys", fleetID), err
}

// keptKey returns nil if this user has no key for the fleet.
func keptKey(fleetID string) (*secret.Key, error) {
	path, err := keyPath(fleetID)
	if err != nil {
		return nil, nil //nolint:nilerr // a user with no home has kept no key
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	key, err := secret.ParseKey(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// withKept adds the keys that clawup has kept, since a rotation puts its new one there and cannot change a variable.
func withKept(file *secret.File, given *secret.Key) (*secret.Key, error) {
	if given != nil && len(file.Former) == 0 && file.CheckKey(given) != nil {
		return given, nil //nolint:nilerr // the caller reports the wrong key
	}
	kept, err := keptKey(file.FleetID)
	return given.With(kept), err
}

func keepKey(fleetID string, key *secret.Key) (string, error) {
	path, err := keyPath(fleetID)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = maybe.WriteFile(path, []byte(strings.Join(key.RevealAll(), "\n")+"\n"), 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("keeping the new key: %w", err)
	}
	return path, nil
}
