// Package cli is the command line. Each command decodes its input, calls the core and prints the answer.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
)

// errReported ends a command that has already said why it failed.
var errReported = errors.New("failed")

// exitStatus ends clawup with that of a user's own command.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

type command = func() *cobra.Command

// groups has every command, in the order of the help.
var groups = []struct {
	title    string
	commands []command
}{
	{"Describe the fleet", []command{newInit, newAdd, newEdit, newRemove, newEnable, newDisable, newIdentity, newConfig, newLock, newImport}},
	{"Keep its secrets", []command{newKey, newSecrets, newOnboard}},
	{"Check a change", []command{newValidate, newPlan, newAsk, newEval, newRender}},
	{"Deploy", []command{newApply, newStart, newStop, newDrift, newAdopt, newDestroy}},
	{"Watch and talk to agents", []command{newStatus, newSpend, newDashboard, newLogs, newSSH, newOpen, newTrigger, newNotify, newResume}},
	{"Look after memory", []command{newBackup, newRestore, newPurge}},
	{"Run from GitHub", []command{newApp, newServe, newHealth, newAction}},
	{"Get help", []command{newDoctor, newSchema, newVersion}},
}

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root := newRoot()
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], cobra.ShellCompRequestCmd) {
		addCompletions(root)
	}
	err := root.ExecuteContext(ctx)
	if invalid, ok := errors.AsType[*controller.InvalidError](err); ok {
		err = report(root, invalid.Problems)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	stderr := painted(root.ErrOrStderr(), errorColours)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "clawup: interrupted; the command is safe to run again")
	default:
		fmt.Fprintln(stderr, "clawup:", markdown.Printable(secret.Redactor{}.Redact(err.Error())))
	}
	return 1
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "clawup",
		Short:         "Keep a fleet of AI agents equal to a Git repo",
		Long:          "clawup keeps a fleet of AI agents equal to a Git repo.",
		Example:       "  clawup init     # start a fleet in this folder\n  clawup plan --base HEAD\n  clawup apply",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringP("directory", "C", ".", "run as if started in `DIR`")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	cobra.EnableCommandSorting = false
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range group.commands {
			cmd := command()
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	last := groups[len(groups)-1].title
	root.SetHelpCommandGroupID(last)
	root.SetCompletionCommandGroupID(last)
	root.InitDefaultCompletionCmd()
	describeCompletion(root)
	return root
}

// report prints problems, and fails if one is an error.
func report(cmd *cobra.Command, problems problem.List) error {
	if len(problems) == 0 {
		return nil
	}
	w := painted(cmd.ErrOrStderr(), problemColours)
	for _, p := range problems {
		fmt.Fprintln(w, markdown.Line(p.String()))
	}
	if problems.Failed() {
		return errReported
	}
	return nil
}

// format is the value of --format. The first of its choices is the default.
type format struct {
	value   string
	choices []string
}

func addFormat(cmd *cobra.Command, choices ...string) *format {
	f := &format{choices[0], choices}
	cmd.Flags().Var(f, "format", "one of "+strings.Join(choices, ", "))
	return f
}

func (f *format) String() string { return f.value }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(value string) error {
	if !slices.Contains(f.choices, value) {
		return errors.New(problem.Suggest(value, f.choices))
	}
	f.value = value
	return nil
}

// newTable lines up the cells that tabs part. Flush it.
func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
