package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/onboard"
	"github.com/clawup/clawup/internal/secret"
)

// gatherCredentials asks for all that is missing, or with no terminal names it all in one error.
func (r *repo) gatherCredentials(cmd *cobra.Command) error {
	files, problems := fleet.Load(cmd.Context(), r.tree, nil)
	if problems.Failed() {
		return &controller.InvalidError{Problems: problems}
	}
	if r.guessed && slices.ContainsFunc(files.Hosts, func(h *fleet.Host) bool { return !h.Local() }) {
		return errors.New("that fleet has machines beyond this computer, which start deploys on no guess; go into its folder, or name it with -C")
	}
	config, err := r.credentials()
	if err != nil {
		return err
	}
	err = r.withFilesLocked(func() error {
		_, err := r.secretFile()
		if errors.Is(err, errNoSecretFile) {
			_, err = r.startFleet(cmd, config.Key)
		}
		return err
	})
	if err != nil {
		return err
	}
	_, unopened := r.openFleet(cmd) // it names the credentials that secrets.yaml cannot hold
	missing := config.MissingToRun(files)
	if len(missing) == 0 {
		return unopened
	} else if unopened != nil || !onTerminal() {
		return errors.Join(unopened, missingError(missing))
	}
	cmd.PrintErrf("The agents need %s.\nWhat you type is hidden, and is stored encrypted in %s.\n", strings.Join(missing, ", "), secret.FileName)
	var skipped []string
	for _, name := range missing {
		value, err := readValue(cmd, name)
		if err != nil {
			return err
		} else if value = strings.TrimSpace(value); value == "" {
			skipped = append(skipped, name)
			continue
		}
		if err := r.editSecretFile(func(f *secret.File) error { return f.Set(name, value) }); err != nil {
			return err
		}
		if warning := onboard.CheckPrefix(name, files.Prefixes(name), value); warning != "" {
			cmd.PrintErrln(markdown.Line(warning))
		}
	}
	if skipped != nil {
		return missingError(skipped)
	}
	return nil
}

func missingError(names []string) error {
	return fmt.Errorf("the agents cannot start without these credentials:\n  %s\n"+
		"Run `clawup start` in a terminal to type them in, store each with `clawup secrets set NAME`, or set them in the environment or in .env",
		strings.Join(names, "\n  "))
}
