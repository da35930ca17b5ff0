package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/doctor"
	"github.com/clawup/clawup/internal/words"
)

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check each credential, permission and webhook, and say how to mend it",
		Long: `Check each credential, permission and webhook, and say how to mend it. It changes nothing.

With the App's variables, it checks the App, and the fleet on the default branch of each repo in
CLAWUP_REPOS, with the credentials that clawup serve would have. Without them, it checks the fleet in
this folder, with those that clawup apply would have. It exits 1 on a fault, and 0 on a warning.`,
		Example: "  clawup doctor\n  clawup doctor --env-file /etc/clawup/clawup.env --format json",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "text", "json")
	addEnvFile(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := examine(cmd)
		if err = cmp.Or(err, cmd.Context().Err()); err != nil {
			return err
		}
		if format.value == "json" {
			err = writeJSON(cmd.OutOrStdout(), report)
		} else {
			err = writeFindings(painted(cmd.OutOrStdout(), doctorColours), report)
		}
		if err == nil && report.Count(doctor.Fault) > 0 {
			return errReported
		}
		return err
	}
	return cmd
}

func examine(cmd *cobra.Command) (doctor.Report, error) {
	defer busy(cmd, "Checking")()
	if doctor.HasApp(os.Getenv) {
		if err := os.Chdir(startDir(cmd)); err != nil { // as serve does
			return doctor.Report{}, err
		}
		return doctor.App(cmd.Context(), os.Getenv), nil
	}
	r, err := openRepo(cmd)
	if err != nil {
		return doctor.Report{}, err
	}
	if findManifest(r.dir) == "" {
		return doctor.Report{}, errors.New("there is nothing to check: run this in a fleet repo, or name the App's clawup.env with --env-file")
	}
	config, err := r.credentials()
	checkout := doctor.Checkout{Tree: r.tree, Repo: r.githubName(), Config: config, ConfigErr: err}
	checkout.Board.Dir = r.top()
	return doctor.Fleet(cmd.Context(), checkout), nil
}

func writeFindings(w io.Writer, report doctor.Report) error {
	table := newTable(w)
	for _, f := range report.Checks {
		fmt.Fprintf(table, "%s\t%s\t%s\n", f.Status, f.Check, f.Message)
	}
	fmt.Fprintf(table, "\n%s, %s\n", words.Count(report.Count(doctor.Fault), "fault"), words.Count(report.Count(doctor.Warning), "warning"))
	return table.Flush()
}
