package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
)

// addEnvFile gives a command --env-file. The file wins over the environment, as it does under systemd.
func addEnvFile(cmd *cobra.Command) {
	name := cmd.Flags().String("env-file", "", "read variables from `FILE`, such as the clawup.env that app create wrote")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if *name == "" {
			return nil
		}
		path, err := filepath.Abs(fromStart(cmd, *name))
		data, readErr := secret.ReadDotenv(path)
		if err = cmp.Or(err, readErr); err != nil {
			return fmt.Errorf("reading --env-file: %w", err)
		}
		var problems problem.List
		values := secret.ParseDotenv(*name, data, &problems)
		for variable := range values {
			plain := strings.TrimSuffix(variable, "_FILE")
			err = errors.Join(err, os.Unsetenv(plain), os.Unsetenv(plain+"_FILE"))
		}
		for variable, value := range values {
			if strings.HasSuffix(variable, "_FILE") {
				value = moved(value, filepath.Dir(path))
			}
			err = errors.Join(err, os.Setenv(variable, value))
		}
		return cmp.Or(report(cmd, problems), err)
	}
}

// moved finds a file that has gone, with its folder, to dir.
func moved(path, dir string) string {
	beside := filepath.Join(dir, filepath.Base(path))
	if info, err := os.Stat(beside); err == nil && !info.IsDir() {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return beside
		}
	}
	return path
}
