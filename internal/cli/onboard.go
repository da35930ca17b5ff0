package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/onboard"
	"github.com/clawup/clawup/internal/onboard/shell"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/words"
)

func newOnboard() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "onboard [AGENT]",
		Short: "Run the resolve and onboard hooks, and ask for missing secrets",
		Long: `Run the resolve and onboard hooks of one agent or of all, ask for the secrets that are
still missing, and store the values in secrets.yaml.

A hook runs on this computer with your rights. Each is shown first, and runs only if you say yes.`,
		Example: "  clawup onboard\n  clawup onboard agent-eng --again",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().Bool("yes", false, "run every hook without asking; only for scripts that you have read")
	again := cmd.Flags().Bool("again", false, "also run the hooks whose secrets have values, and replace those")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		f, problems := fleet.Load(cmd.Context(), r.tree, nil)
		if err := report(cmd, problems.Only(problem.Error)); err != nil {
			return err
		}
		agents, err := agentsToOnboard(f, args)
		if err != nil {
			return err
		} else if f.SecretFile == nil {
			return errNoSecretFile
		}
		config, err := r.credentials()
		if err != nil {
			return err
		}
		session := onboard.Session{
			Operator: operator{cmd}, Store: &repoSecrets{r, f.SecretFile, config},
			Shell: shell.Run, Getenv: os.Getenv, Again: *again,
		}
		result, err := session.Run(cmd.Context(), f, agents)
		if len(result.Stored) > 0 {
			cmd.PrintErrf("Commit %s to deploy %s.\n", secret.FileName, words.Count(len(result.Stored), "new value"))
		}
		switch {
		case err != nil:
			return err
		case result.Declined > 0 && !onTerminal():
			return fmt.Errorf("%s did not run, since there is no terminal to ask on; read each, then pass --yes", words.Count(result.Declined, "hook"))
		case len(result.Missing) > 0:
			return fmt.Errorf("still no value for %s; run this again on a terminal, or `clawup secrets set NAME`", strings.Join(result.Missing, ", "))
		}
		cmd.PrintErrln("Every required secret has a value.")
		return nil
	}
	return cmd
}

func agentsToOnboard(f *fleet.Fleet, args []string) ([]*fleet.Agent, error) {
	agents := f.AllAgents()
	if len(args) == 0 {
		return agents, nil
	}
	var names []string
	for _, a := range agents {
		names = append(names, a.Name)
	}
	i := slices.Index(names, strings.ToLower(args[0]))
	if i < 0 {
		return nil, fmt.Errorf("unknown agent %q; %s", args[0], problem.Suggest(args[0], names))
	}
	return agents[i : i+1], nil
}

// operator is the person at the terminal. With no terminal, it approves only by flag and answers nothing.
type operator struct{ cmd *cobra.Command }

func (o operator) Tell(text string) { o.cmd.PrintErrln(markdown.Printable(text)) }

func (o operator) Approve(ctx context.Context) (bool, error) {
	return confirm(o.cmd, "Run it?"), ctx.Err()
}

func (o operator) Ask(_ context.Context, prompt string) (string, error) {
	if !onTerminal() {
		return "", nil
	}
	value, err := readValue(o.cmd, "\n"+markdown.Printable(prompt))
	return strings.TrimSpace(value), err
}

// repoSecrets is the working tree's secrets.yaml, and what a deploy from here would find besides.
type repoSecrets struct {
	repo   *repo
	file   *secret.File
	config controller.Config
}

func (s *repoSecrets) Has(name string) bool {
	value, _ := s.config.Fallback(name) // a deploy reports a file that cannot be read
	return value != "" || s.file.Secrets[name] != ""
}

func (s *repoSecrets) Get(name string) (string, error) {
	if s.config.Key == nil {
		return "", nil
	}
	value, _, err := s.file.Get(name, s.config.Key)
	return value, err
}

func (s *repoSecrets) Set(name, value string) error {
	return s.repo.editSecretFile(func(f *secret.File) error {
		s.file = f
		return f.Set(name, value)
	})
}
