package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/onboard"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
)

func newSecrets() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "secrets",
		Short:   "Set, import, list and remove the encrypted values in secrets.yaml",
		Example: "  clawup secrets list\n  clawup secrets set ANTHROPIC_API_KEY",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newSecretsSet(), newSecretsImport(), newSecretsList(), newSecretsRemove())
	return cmd
}

func newSecretsSet() *cobra.Command {
	return &cobra.Command{
		Use:     "set SECRET",
		Short:   "Encrypt a value from a prompt or standard input; this needs no key",
		Example: "  clawup secrets set ANTHROPIC_API_KEY\n  clawup secrets set DEPLOY_CERT < cert.pem",
		Args: func(_ *cobra.Command, args []string) error {
			// Cobra's own message would repeat the arguments, and one may be the value.
			if len(args) != 1 || !secret.ValidName(args[0]) || secret.IsToken(args[0]) {
				return errors.New("give one name, such as ANTHROPIC_API_KEY; the value comes from a prompt or standard input, so that it stays out of your shell's history")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := openRepo(cmd)
			if err != nil {
				return err
			}
			if _, err := r.secretFile(); err != nil {
				return err
			}
			value, err := readValue(cmd, "Value for "+args[0])
			if err != nil {
				return err
			}
			if err := r.editSecretFile(func(f *secret.File) error { return f.Set(args[0], value) }); err != nil {
				return err
			}
			cmd.PrintErrf("Set %s. Commit %s to deploy it.\n", args[0], secret.FileName)
			f, _ := fleet.Load(cmd.Context(), r.tree, nil) // a fleet with errors can still take a secret
			if warning := onboard.CheckPrefix(args[0], f.Prefixes(args[0]), value); warning != "" {
				cmd.PrintErrln(markdown.Line(warning))
			}
			return nil
		},
	}
}

type secretUse struct {
	Name   string   `json:"name"`
	Stored bool     `json:"stored"`
	Agents []string `json:"agents"`
	// Tasks is "needed" or "optional" for a credential of the task system.
	Tasks string `json:"tasks,omitempty"`
}

func newSecretsList() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the secrets that are stored or needed, and never their values",
		Example: "  clawup secrets list",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		file, err := r.secretFile()
		if err != nil && !errors.Is(err, errNoSecretFile) {
			return err
		}
		f, problems := fleet.Load(cmd.Context(), r.tree, nil)
		if problems.Failed() {
			cmd.PrintErrln("The fleet has errors, so the list of what it needs may be short; see `clawup validate`.")
		}
		uses := secretUses(file, f)
		if format.value == "json" {
			return writeJSON(cmd.OutOrStdout(), uses)
		}
		table := newTable(painted(cmd.OutOrStdout(), tableHead))
		fmt.Fprintln(table, "NAME\tSTORED\tNEEDED BY")
		for _, u := range uses {
			by := u.Agents
			if u.Tasks != "" {
				by = append(by, "the task system"+map[string]string{"optional": " (optional)"}[u.Tasks])
			}
			fmt.Fprintf(table, "%s\t%s\t%s\n", u.Name, yesNo(u.Stored), listOrDash(by))
		}
		return table.Flush()
	}
	return cmd
}

// secretUses lists what the fleet needs and what the file, which may be nil, stores.
func secretUses(file *secret.File, f *fleet.Fleet) []secretUse {
	file = cmp.Or(file, &secret.File{})
	users := map[string][]string{}
	for _, name := range file.Names() {
		users[name] = []string{}
	}
	for _, h := range f.Hosts {
		for _, a := range h.Agents {
			for _, s := range a.Secrets {
				if s.Name != "" {
					users[s.Name] = append(users[s.Name], a.Name)
				}
			}
		}
	}
	tasks := map[string]string{}
	for _, s := range f.TaskSecrets() {
		if s.Name == "" {
			continue
		}
		users[s.Name] = append([]string{}, users[s.Name]...)
		if !s.Optional {
			tasks[s.Name] = "needed"
		} else if tasks[s.Name] == "" {
			tasks[s.Name] = "optional"
		}
	}
	uses := []secretUse{}
	for _, name := range slices.Sorted(maps.Keys(users)) {
		uses = append(uses, secretUse{name, file.Secrets[name] != "", slices.Compact(users[name]), tasks[name]})
	}
	return uses
}

func newSecretsRemove() *cobra.Command {
	return &cobra.Command{
		Use:     "rm SECRET",
		Short:   "Remove a value; Git history keeps it, so revoke it too",
		Example: "  clawup secrets rm OPENAI_API_KEY",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := openRepo(cmd)
			if err != nil {
				return err
			}
			name := args[0]
			err = r.editSecretFile(func(f *secret.File) error {
				if _, ok := f.Secrets[name]; ok {
					delete(f.Secrets, name)
					return nil
				}
				if meant, ok := problem.Nearest(name, f.Names()); ok {
					return fmt.Errorf("%s has no %s; did you mean %s?", secret.FileName, name, meant)
				}
				return fmt.Errorf("%s has no %s; see `clawup secrets list`", secret.FileName, name)
			})
			if err == nil {
				cmd.PrintErrf("Removed %s.\n", name)
			}
			return err
		},
	}
}
