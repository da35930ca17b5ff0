package cli

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/internal/edit"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/scaffold"
)

func newIdentity() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "identity",
		Short:   "Make an identity, or copy out a preset",
		Example: "  clawup identity new analyst\n  clawup identity eject eng",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newIdentityNew(), editsOne(&cobra.Command{
		Use:     "eject PRESET",
		Short:   "Copy a preset to identities/PRESET, and point its agents at the copy",
		Example: "  clawup identity eject eng",
	}, (*edit.Draft).Eject))
	return cmd
}

func newIdentityNew() *cobra.Command {
	var id scaffold.Identity
	cmd := &cobra.Command{
		Use:     "new NAME",
		Short:   "Write a new identity to identities/NAME; this needs no fleet",
		Example: `  clawup identity new analyst --role "Analyst. Explains what the numbers mean."`,
		Args:    oneName,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if id.Name, err = fleet.CheckName(args[0]); err != nil {
				return err
			}
			r, err := openRepo(cmd)
			if err != nil {
				return err
			}
			id.Role = strings.Join(strings.Fields(id.Role), " ")
			id.Preset = cmp.Or(id.Preset, scaffold.PresetFor(id.Role, id.Name))
			files, err := id.Files()
			if err != nil {
				return err
			}
			folder := path.Join(scaffold.Folder, id.Name)
			if _, err := os.Lstat(filepath.Join(r.dir, folder)); err == nil {
				return fmt.Errorf("%s is there already; choose another name", folder)
			}
			if _, err := files.Hinted(r.dir).Create(filepath.Join(r.dir, folder)); err != nil {
				return err
			}
			tell(cmd, "Wrote %s: %s.", folder, strings.Join(files.Paths(), ", "))
			if hasManifest(r.dir) {
				tell(cmd, "Next: edit its SOUL.md, then run: clawup add %s", id.Name)
			} else {
				tell(cmd, "Next: edit its SOUL.md, then run: clawup init")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&id.Role, "role", "", "a `SENTENCE` on what it does, for its SOUL.md")
	cmd.Flags().StringVar(&id.Preset, "preset", "", "start from this `PRESET`: "+strings.Join(identities.Presets, ", "))
	return cmd
}
