package cli

import (
	"cmp"
	"fmt"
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
	cmd := &cobra.Command{
		Use:   "new [NAME]",
		Short: "Write a new identity to identities/NAME; this needs no fleet",
		Long: `Write a new identity to identities/NAME: its identity.yaml, all workspace files and a stub for each skill.

With NAME it asks nothing. Without, on a terminal, it asks for the name and for whatever no flag gives.`,
		Example: "  clawup identity new\n" + `  clawup identity new analyst --role "Analyst. Explains what the numbers mean." --skills weekly-report`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := openRepo(cmd)
			if err != nil {
				return err
			}
			id, details, err := askIdentity(cmd, r.dir, args)
			if err != nil {
				return err
			}
			files, err := id.Starter(details)
			if err != nil {
				return err
			}
			folder := path.Join(scaffold.Folder, id.Name)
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
	flags := cmd.Flags()
	flags.String("role", "", "a `SENTENCE` on what it does, for its SOUL.md")
	flags.String("preset", "", "start from this `PRESET`: "+strings.Join(identities.Presets, ", "))
	flags.String("display-name", "", "the `NAME` that it goes by in chats (default: its name, capitalised)")
	flags.String("emoji", "", "its emoji, as the `NAME` of a shortcode such as telescope")
	flags.String("skills", "", "a `LIST` of skills to write stubs for, with commas")
	return cmd
}

// askIdentity asks only if it is given no name.
func askIdentity(cmd *cobra.Command, dir string, args []string) (id scaffold.Identity, details scaffold.Details, err error) {
	i := newInterview(cmd, len(args) == 0)
	isName := func(text string) error {
		_, err := fleet.CheckName(text)
		return err
	}
	freeName := func(text string) (string, error) {
		name, err := fleet.CheckName(text)
		if folder := path.Join(scaffold.Folder, name); err == nil && holdsAny(dir, folder) {
			err = fmt.Errorf("%s is there already; choose another name", folder)
		}
		return name, err
	}
	if len(args) == 0 && i.input == nil {
		return id, details, oneName(cmd, args)
	} else if len(args) == 0 {
		args = []string{i.ask(question{text: "Name of the identity", check: func(text string) error { _, err := freeName(text); return err }})}
	}
	if id.Name, err = freeName(args[0]); i.err != nil || err != nil {
		return id, details, cmp.Or(i.err, err)
	}
	id.Role = strings.Join(strings.Fields(i.ask(question{flag: "role", text: "What it does, in a sentence", optional: true})), " ")
	id.Preset = cmp.Or(cmd.Flag("preset").Value.String(), scaffold.PresetFor(id.Role, id.Name))
	details.DisplayName = i.ask(question{flag: "display-name", text: "What it is called in chats", usual: id.DisplayName()})
	details.Emoji = strings.Trim(i.ask(question{flag: "emoji", text: "Its emoji, such as telescope", optional: true}), ":")
	skills := i.ask(question{flag: "skills", text: "Skills to write stubs for, with commas", optional: true, many: true, check: isName})
	details.Skills = strings.FieldsFunc(strings.ToLower(skills), func(r rune) bool { return r == ',' })
	return id, details, i.err
}
