package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/edit"
	"github.com/clawup/clawup/internal/onboard/shell"
	"github.com/clawup/clawup/internal/release"
)

// editsOne completes a command that takes a name and makes one change.
func editsOne(cmd *cobra.Command, change func(d *edit.Draft, name string) error) *cobra.Command {
	cmd.Args = oneName
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := editFleet(cmd, func(d *edit.Draft) error { return change(d, args[0]) })
		return err
	}
	return cmd
}

func newRemove() *cobra.Command {
	return editsOne(&cobra.Command{
		Use:   "remove AGENT",
		Short: "Take an agent out of the manifest; its memory stays",
		Long: `Take an agent out of the manifest. The next deploy retires it, and keeps its memory.

Its folder in identities goes too, unless another agent uses it or you have changed it.`,
		Example: "  clawup remove loki",
	}, (*edit.Draft).Remove)
}

func newEnable() *cobra.Command {
	return editsOne(&cobra.Command{Use: "enable AGENT", Short: "Let a disabled agent work again", Example: "  clawup enable loki"},
		func(d *edit.Draft, name string) error { return d.Enable(name, true) })
}

func newDisable() *cobra.Command {
	return editsOne(&cobra.Command{Use: "disable AGENT", Short: "Pause an agent's heartbeats and work, in the manifest", Example: "  clawup disable loki"},
		func(d *edit.Draft, name string) error { return d.Enable(name, false) })
}

func newEdit() *cobra.Command {
	return &cobra.Command{
		Use:   "edit AGENT",
		Short: "Open an agent's SOUL.md in your editor",
		Long: `Open an agent's SOUL.md in $VISUAL or $EDITOR, and check the fleet afterwards.

An agent that uses a preset first gets a copy of it, in identities/AGENT.`,
		Example: "  clawup edit fury\n  EDITOR='code --wait' clawup edit fury",
		Args:    oneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := openRepo(cmd)
			if err != nil {
				return err
			}
			var file string
			if _, err := r.editFiles(cmd, func(d *edit.Draft) error {
				name, err := d.Soul(args[0])
				file = d.OnDisk(name)
				return err
			}); err != nil {
				return err
			}
			editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
			if editor == "" && !onTerminal() {
				return fmt.Errorf("there is no terminal, and neither VISUAL nor EDITOR is set; open %s yourself", file)
			} else if editor == "" {
				editor = cmp.Or(map[string]string{"windows": "notepad"}[runtime.GOOS], "vi")
			}
			if err := shell.Edit(editor, file); err != nil {
				return fmt.Errorf("%w; set EDITOR, or open %s yourself", err, file)
			}
			_, _, problems := release.Load(cmd.Context(), r.tree, nil)
			return report(cmd, problems)
		},
	}
}
