package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/markdown"
)

func newAdopt() *cobra.Command {
	return &cobra.Command{
		Use:   "adopt AGENT",
		Short: "Bring an agent's edits of git's files into the working tree",
		Long: `Read the files of git's that an agent has edited, and make the same change to their templates in the working tree.

It commits nothing, and changes nothing on the host. The text is the agent's, so read it before you commit.`,
		Example: "  clawup adopt agent-eng && git diff",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, f, err := openRepoAndFleet(cmd)
			if err != nil {
				return err
			}
			defer f.Close()
			agent := strings.ToLower(args[0])
			done := busy(cmd, "Reading the host")
			adoption, err := f.Adopt(cmd.Context(), agent)
			if done(); err != nil {
				return err
			}
			for _, change := range adoption.Changes {
				path, verb := filepath.Join(r.top(), filepath.FromSlash(change.Path)), "Changed "
				if change.Delete {
					verb, err = "Deleted ", os.Remove(path)
				} else {
					err = maybe.WriteFile(path, []byte(change.Data), 0o644)
				}
				if err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), markdown.Line(verb+change.Path))
			}
			for _, note := range adoption.Notes {
				cmd.PrintErrln("Note:", markdown.Line(note))
			}
			switch {
			case len(adoption.Changes) > 0:
				cmd.PrintErrln("The agent wrote this. Review it, and then commit it.")
			case adoption.Edits == 0:
				cmd.PrintErrln(agent, "has edited none of git's files.")
			case adoption.Refused == nil:
				cmd.PrintErrln("The working tree has these edits already.")
			}
			return errors.Join(adoption.Refused...)
		},
	}
}
