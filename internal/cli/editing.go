package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/clawup/clawup/internal/edit"
	"github.com/clawup/clawup/internal/markdown"
)

// editFleet makes one change to the fleet's files, and tells what it did.
func editFleet(cmd *cobra.Command, change func(*edit.Draft) error) (result edit.Result, err error) {
	r, err := openRepo(cmd)
	if err != nil {
		return result, err
	}
	return r.editFiles(cmd, change)
}

func (r *repo) editFiles(cmd *cobra.Command, change func(*edit.Draft) error) (result edit.Result, err error) {
	err = r.withFilesLocked(func() error {
		draft, err := edit.Open(cmd.Context(), r.tree, r.dir)
		if err != nil {
			return err
		}
		if err := change(draft); err != nil {
			return err
		}
		if result, err = draft.Save(cmd.Context()); err != nil {
			return err
		}
		if report(cmd, result.Problems) != nil {
			return errors.New("nothing was changed, since the fleet would then have these errors")
		}
		if now := result.Fleet.Tasks; draft.Fleet.Tasks.Inbox != "" && now.Inbox == "" && now.System != "" {
			cmd.PrintErrln("No agent gets new tickets now: that takes exactly one enabled lead, or tasks.inbox.")
		}
		for _, note := range draft.Notes {
			tell(cmd, "%s", note)
		}
		return nil
	})
	return result, err
}

// tell prints a line that may hold a user's text.
func tell(cmd *cobra.Command, format string, args ...any) {
	w := cmd.OutOrStdout()
	if format := cmd.Flag("format"); format != nil && format.Value.String() == "json" {
		w = cmd.ErrOrStderr()
	}
	fmt.Fprintln(w, markdown.Printable(fmt.Sprintf(format, args...)))
}

func onTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// oneName is for a command that takes the name of an agent, an identity or a preset.
func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one name, and put quotes around a flag's value that has spaces; see `%s --help`", cmd.CommandPath())
	}
	return nil
}
