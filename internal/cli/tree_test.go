package cli

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write the reference in docs/cli.md")

// everyCommand lists them in the order of the help.
func everyCommand(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			all = append(append(all, cmd), everyCommand(cmd)...)
		}
	}
	return all
}

func nameOf(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "clawup ") }

var shellWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"']+)+`)

// calls returns the arguments of each call of clawup in a line for a shell.
func calls(line string) (all [][]string) {
	inCall := false
	for _, word := range shellWord.FindAllString(line, -1) {
		switch {
		case word == "#":
			return all
		case slices.Contains([]string{"&&", "|", ">", ">>", "<"}, word):
			inCall = false
		case inCall:
			all[len(all)-1] = append(all[len(all)-1], strings.NewReplacer(`"`, "", "'", "").Replace(word))
		case word == "clawup":
			all, inCall = append(all, nil), true
		}
	}
	return all
}

func TestEveryCommand_HasAnExampleThatParses(t *testing.T) {
	for _, cmd := range everyCommand(newRoot()) {
		own := false
		for line := range strings.Lines(cmd.Example) {
			assert.True(t, strings.HasPrefix(line, "  "), "%s: indent %q", nameOf(cmd), line)
			for _, args := range calls(line) {
				called, rest, err := newRoot().Find(args)
				require.NoError(t, err, line)
				require.NoError(t, called.ParseFlags(rest), line)
				assert.NoError(t, called.ValidateArgs(called.Flags().Args()), line)
				assert.NoError(t, called.ValidateRequiredFlags(), line)
				own = own || strings.HasPrefix(called.CommandPath()+" ", cmd.CommandPath()+" ")
			}
		}
		assert.True(t, own, "%s needs an example of itself", nameOf(cmd))
	}
}

func TestEveryCommand_IsInAGroupOfTheHelpWithOneShortLine(t *testing.T) {
	for _, cmd := range everyCommand(newRoot()) {
		assert.Regexp(t, `^[A-Z].{8,82}[^.]$`, cmd.Short, nameOf(cmd))
		assert.True(t, cmd.GroupID != "" || cmd.Parent().HasParent(), "add %s to groups", nameOf(cmd))
	}
}

func TestEveryCommand_ThatReportsHasJSON(t *testing.T) {
	// These change files, talk with a person, run until they are stopped, or print one thing in a form of its own.
	reportsNothing := []string{
		"init", "add", "edit", "remove", "enable", "disable", "identity new", "identity eject", "render", "adopt", "import", "onboard",
		"key", "key rotate", "secrets set", "secrets rm", "ssh", "open", "start", "stop", "notify", "resume",
		"app create", "serve", "dashboard link", "action", "health", "schema",
	}
	for _, cmd := range everyCommand(newRoot()) {
		if name := nameOf(cmd); !cmd.HasSubCommands() && !slices.Contains(reportsNothing, name) && !strings.HasPrefix(name, "completion") {
			assert.NoError(t, cmd.Flags().Set("format", "json"), name)
		}
	}
}

func TestEveryCommand_CompletesItsArgumentsAndFlags(t *testing.T) {
	freeText := strings.Fields("NAME MESSAGE COMMAND QUESTION SENTENCE CRON MODEL KEY ADDRESS OWNER/NAME OWNER/NAME@REF CHAT CHANNEL ZONE LIST " +
		"NAME=VALUE AGENT=[USER@]ADDRESS FINGERPRINT URL PORT N NUMBER FORMAT")
	check := func(cmd *cobra.Command, placeholder string) {
		known := slices.ContainsFunc(strings.Split(placeholder, "|"), func(word string) bool { return completers[word] != nil })
		assert.True(t, known || slices.Contains(freeText, placeholder), "%s: add %q to completers, or call it free text here", nameOf(cmd), placeholder)
	}
	for _, cmd := range everyCommand(newRoot()) {
		for i := range strings.Fields(cmd.Use)[1:] {
			if placeholder := placeholderAt(cmd, i); placeholder != "" && cmd.ValidArgs == nil {
				check(cmd, placeholder)
			}
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if placeholder, _ := pflag.UnquoteUsage(f); f.NoOptDefVal == "" {
				check(cmd, placeholder)
			}
		})
	}
}

func TestColour_ChangesNoTextAndStaysOffAPipe(t *testing.T) {
	const text = "HOST  STATE    GATEWAY  COMMIT\neng   current  healthy  down-1\n"
	var plain, coloured bytes.Buffer
	fmt.Fprint(painted(&plain, statusColours), text)
	assert.Equal(t, text, plain.String())
	w := newPainter(&coloured, statusColours)
	for _, letter := range text { // as a table is written
		fmt.Fprintf(w, "%c", letter)
	}
	assert.Equal(t, "\x1b[1mHOST  STATE    GATEWAY  COMMIT\x1b[0m\neng   \x1b[32mcurrent\x1b[0m  \x1b[32mhealthy\x1b[0m  down-1\n", coloured.String())
}

func reference() string {
	var page strings.Builder
	root := newRoot()
	group := ""
	for _, cmd := range everyCommand(root) {
		if cmd.Parent().Name() == "completion" || cmd.HasSubCommands() && cmd.Long == "" {
			continue
		}
		top := cmd
		for top.Parent() != root {
			top = top.Parent()
		}
		if top.GroupID != group {
			group = top.GroupID
			fmt.Fprintf(&page, "\n## %s\n", group)
		}
		about := cmd.Long
		if about == "" {
			about = cmd.Short + "."
		}
		fmt.Fprintf(&page, "\n### `%s %s`\n\n%s\n\n```sh\n", cmd.Parent().CommandPath(), cmd.Use, strings.TrimSpace(about))
		for line := range strings.Lines(cmd.Example) {
			page.WriteString(strings.TrimSpace(line) + "\n")
		}
		page.WriteString("```\n")
		head := "\n| Flag | Meaning |\n| --- | --- |\n"
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			placeholder, usage := pflag.UnquoteUsage(f)
			name := strings.TrimSpace("--" + f.Name + " " + placeholder)
			if f.Shorthand != "" {
				name = "-" + f.Shorthand + "`, `" + name
			}
			if !slices.Contains([]string{"", "false", "0", "[]"}, f.DefValue) {
				usage += " (default: " + f.DefValue + ")"
			}
			if !f.Hidden {
				fmt.Fprintf(&page, "%s| `%s` | %s |\n", head, name, strings.ReplaceAll(usage, "|", `\|`))
				head = ""
			}
		})
	}
	return page.String()
}

func TestReference_FollowsTheCommands(t *testing.T) {
	const (
		path   = "../../docs/cli.md"
		marker = "<!-- The rest is written by: go test ./internal/cli -run Reference -update -->\n"
	)
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	head, _, found := strings.Cut(string(page), marker)
	require.True(t, found)
	want := head + marker + reference()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
		return
	}
	assert.Equal(t, want, string(page), "run: go test ./internal/cli -run Reference -update")
}
