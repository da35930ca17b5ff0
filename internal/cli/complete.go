package cli

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/registry"
)

// completer returns what can stand in the place of a word such as AGENT.
type completer func(cmd *cobra.Command) ([]string, cobra.ShellCompDirective)

// completers goes by the placeholders in a command's Use and in its flags' usage. Others stand for free text.
var completers = map[string]completer{
	"AGENT":       ofFleet(agentNames),
	"HOST":        ofFleet(hostNames),
	"SECRET":      ofFleet(secretNames),
	"PRESET":      fixed(identities.Presets...),
	"PERSONALITY": fixed(identities.Personalities...),
	"SYSTEM":      fixed("linear", "trello", "github", "file"),
	"PROVIDER":    fixed("hetzner", "aws", "local"),
	"REGION":      ofProvider(registry.Provider.RegionNames),
	"TYPE":        ofProvider(func(p registry.Provider) []string { return p.TypeNames("") }),
	"REF":         fixed("HEAD", "origin/main"),
	"FILE":        paths(cobra.ShellCompDirectiveDefault),
	"DIR":         paths(cobra.ShellCompDirectiveFilterDirs),
	"FOLDER":      paths(cobra.ShellCompDirectiveFilterDirs),
}

// describeCompletion gives the command that cobra adds a help like that of the others.
func describeCompletion(root *cobra.Command) {
	examples := map[string]string{
		"bash":       "  clawup completion bash > ~/.local/share/bash-completion/completions/clawup",
		"zsh":        `  clawup completion zsh > "${fpath[1]}/_clawup"`,
		"fish":       "  clawup completion fish > ~/.config/fish/completions/clawup.fish",
		"powershell": "  clawup completion powershell >> $PROFILE",
	}
	cmd, _, _ := root.Find([]string{"completion"}) // it has just been added
	cmd.Short = "Print the script with which your shell completes commands, agents and secrets"
	cmd.Long = cmd.Short + ".\n\nCompletion reads only the working tree, and calls nobody. In bash it needs the package bash-completion."
	for _, shell := range cmd.Commands() {
		shell.Example = examples[shell.Name()]
		cmd.Example = strings.TrimPrefix(cmd.Example+"\n"+shell.Example, "\n")
	}
}

// addCompletions teaches a command and those below it their arguments and flags.
func addCompletions(cmd *cobra.Command) {
	if cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
			found, directive := complete(cmd, placeholderAt(cmd, len(args)), begun)
			return slices.DeleteFunc(found, func(word string) bool { return slices.Contains(args, word) }), directive
		}
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		placeholder, _ := pflag.UnquoteUsage(flag)
		if flag.NoOptDefVal != "" {
			return
		}
		// This fails only for a flag that has a completion of its own.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(cmd *cobra.Command, _ []string, begun string) ([]string, cobra.ShellCompDirective) {
			if f, ok := flag.Value.(*format); ok {
				return f.choices, cobra.ShellCompDirectiveNoFileComp
			}
			return complete(cmd, placeholder, begun)
		})
	})
	for _, below := range cmd.Commands() {
		addCompletions(below)
	}
}

// placeholderAt reads a Use such as "backup FILE [AGENT...]".
func placeholderAt(cmd *cobra.Command, position int) string {
	places := strings.Fields(cmd.Use)[1:]
	if i := slices.IndexFunc(places, func(word string) bool { return strings.HasPrefix(word, "-") }); i >= 0 {
		places = places[:i]
	}
	if last := len(places) - 1; position > last && last >= 0 && strings.Contains(places[last], "...") {
		position = last
	} else if position > last {
		return ""
	}
	return strings.Trim(places[position], "[].")
}

func complete(cmd *cobra.Command, placeholder, begun string) ([]string, cobra.ShellCompDirective) {
	for choice := range strings.SplitSeq(placeholder, "|") {
		if c := completers[choice]; c != nil {
			all, directive := c(cmd)
			// A name comes from the repo, and a shell would run or mangle an odd one.
			return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(all))), func(word string) bool {
				return word == "" || !strings.HasPrefix(word, begun) || word != markdown.Line(word) || strings.ContainsAny(word, " \t$`\\\"'(){};&|<>*?")
			}), directive
		}
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func fixed(words ...string) completer {
	return func(*cobra.Command) ([]string, cobra.ShellCompDirective) {
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

func paths(directive cobra.ShellCompDirective) completer {
	return func(*cobra.Command) ([]string, cobra.ShellCompDirective) { return nil, directive }
}

// ofFleet fetches no remote identity, and makes do with what it can read of a fleet that has errors.
func ofFleet(list func(*fleet.Fleet) []string) completer {
	return func(cmd *cobra.Command) ([]string, cobra.ShellCompDirective) {
		r, err := openRepo(cmd)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		r.tree.Remotes = noCache{errors.ErrUnsupported}
		f, _ := fleet.Load(cmd.Context(), r.tree, nil)
		return list(f), cobra.ShellCompDirectiveNoFileComp
	}
}

func agentNames(f *fleet.Fleet) (names []string) {
	for _, entry := range f.Agents {
		names = append(names, strings.ToLower(entry.Name))
	}
	for _, agent := range f.AllAgents() {
		names = append(names, agent.Name)
	}
	return names
}

func hostNames(f *fleet.Fleet) (names []string) {
	for _, h := range f.Hosts {
		names = append(names, h.Name)
	}
	return slices.AppendSeq(names, maps.Keys(f.Machines))
}

func secretNames(f *fleet.Fleet) (names []string) {
	for _, use := range secretUses(f.SecretFile, f) {
		names = append(names, use.Name)
	}
	return names
}

// ofProvider lists for the one that --provider names, or else for all.
func ofProvider(list func(registry.Provider) []string) completer {
	return func(cmd *cobra.Command) (all []string, _ cobra.ShellCompDirective) {
		chosen, _ := cmd.Flags().GetString("provider") // not every command has it
		for name, provider := range registry.Providers {
			if chosen == "" || strings.EqualFold(chosen, name) {
				all = append(all, list(provider)...)
			}
		}
		return all, cobra.ShellCompDirectiveNoFileComp
	}
}
