package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/words"
)

// imported is what became of one name.
type imported struct {
	Name    string `json:"name"`
	Stored  bool   `json:"stored"`
	Skipped string `json:"skipped,omitempty"` // why
}

func newSecretsImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE [SECRET...]",
		Short: "Encrypt the values of a .env file that the fleet uses; this needs no key",
		Long: `Encrypt the values of a .env file into secrets.yaml: those that the fleet uses, or those that you name.

It prints no value, and never takes a credential of the controller's, such as CLAWUP_KEY or HCLOUD_TOKEN.`,
		Example: "  clawup secrets import .env\n  clawup secrets import prod.env SENTRY_DSN --replace",
		Args:    cobra.MinimumNArgs(1),
	}
	all := cmd.Flags().Bool("all", false, "also take the names that the fleet does not use")
	replace := cmd.Flags().Bool("replace", false, "also take the names that secrets.yaml has already")
	format := addFormat(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		values, err := readDotenv(cmd, args[0], args[1:])
		if err != nil {
			return err
		}
		f, problems := fleet.Load(cmd.Context(), r.tree, nil)
		anyName := *all || len(args) > 1
		if !anyName && report(cmd, problems.Only(problem.Error)) != nil {
			return errors.New("a fleet with errors cannot tell which secrets it uses; mend them, name the secrets, or add --all")
		}
		used := map[string]bool{}
		for _, use := range secretUses(nil, f) {
			used[use.Name] = true
		}
		config, err := r.credentials()
		if err != nil {
			return err
		}
		holdsCredential := config.CredentialFinder() // the file need not be where the controller has them from
		results := []imported{}
		err = r.editSecretFile(func(file *secret.File) error {
			for _, name := range slices.Sorted(maps.Keys(values)) {
				result := imported{Name: name}
				switch {
				case len(args) > 1 && !slices.Contains(args[1:], name):
					continue
				case holdsControllers(name, values, used) || holdsCredential(values[name]):
					result.Skipped = "it is the controller's own"
				case values[name] == "":
					result.Skipped = "it is empty"
				case !used[name] && !anyName:
					result.Skipped = "the fleet does not use it; --all takes it"
				case file.Secrets[name] != "" && !*replace:
					result.Skipped = "it is stored already; --replace takes it"
				default:
					if err := file.Set(name, values[name]); err != nil {
						return err
					}
					result.Stored = true
				}
				results = append(results, result)
			}
			return nil
		})
		if err != nil {
			return err
		} else if format.value == "json" {
			return writeJSON(cmd.OutOrStdout(), results)
		}
		return writeImported(cmd, args[0], results)
	}
	return cmd
}

func writeImported(cmd *cobra.Command, from string, results []imported) error {
	table, stored := newTable(cmd.OutOrStdout()), 0
	for _, result := range results {
		if result.Stored {
			stored++
			fmt.Fprintf(table, "%s\tstored\n", result.Name)
		} else {
			fmt.Fprintf(table, "%s\tskipped: %s\n", result.Name, result.Skipped)
		}
	}
	err := table.Flush()
	if stored > 0 {
		cmd.PrintErrf("Commit %s to deploy %s. Keep %s out of Git.\n", secret.FileName, words.Count(stored, "value"), from)
	} else {
		cmd.PrintErrln("Nothing was stored.")
	}
	return err
}

// readDotenv takes CLAWUP_SECRET_NAME for NAME, as a deploy does. It fails if the file lacks a wanted name.
func readDotenv(cmd *cobra.Command, file string, wanted []string) (map[string]string, error) {
	data, err := secret.ReadDotenv(fromStart(cmd, file))
	if err != nil {
		return nil, err
	}
	var problems problem.List
	values := secret.ParseDotenv(file, data, &problems)
	if err := report(cmd, problems); err != nil {
		return nil, err
	}
	for name, value := range maps.Clone(values) {
		if plain, ok := strings.CutPrefix(name, "CLAWUP_SECRET_"); ok && secret.ValidName(plain) && !strings.HasSuffix(name, "_FILE") {
			delete(values, name)
			values[plain] = value
		} else if secret.IsToken(name) { // a token that was pasted on a line of its own, and ends in =
			delete(values, name)
		}
	}
	for i, name := range wanted {
		if _, ok := values[name]; !ok {
			return nil, fmt.Errorf("%s lacks the name that you gave as number %d; give names, and no values", file, i+1)
		}
	}
	return values, nil
}

// holdsControllers also finds a credential of the controller's under another name.
func holdsControllers(name string, values map[string]string, used map[string]bool) bool {
	own := func(name string) bool {
		return fleet.IsControllers(name) || !used[name] && slices.Contains([]string{"GH_TOKEN", "GITHUB_TOKEN"}, name)
	}
	const shortest = 16 // the controller's settings, such as CLAWUP_LISTEN, would be found by chance
	for other := range values {
		if fleet.IsControllers(other) && len(values[other]) >= shortest && strings.Contains(values[name], values[other]) {
			return true
		}
	}
	return own(name) || strings.Contains(values[name], "AGE-SECRET-KEY-1")
}
