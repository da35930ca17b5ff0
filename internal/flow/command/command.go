// Package command carries out the /clawup commands in pull request comments.
// Each command is one file, listed in all. It keeps its state on GitHub, so it needs no database.
package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/problem"
)

// all returns those that exist where a command was written, in the order of the help.
func all(job flow.Command) []command {
	commands := []command{help()}
	if job.OnFleetRepo() {
		commands = append(commands, plan, ask, preview, status, apply, rollback, restart, logs, adoptEdits, lock)
	}
	if job.Fleet != "" {
		commands = append(commands, forAgents...)
	}
	return append(commands, spending, resume)
}

// forAgents are those of a work repo.
var forAgents = []command{test, resolve, stop}

// IsForAgents reports whether a job names one of the commands that only a work repo has.
func IsForAgents(job flow.Command) bool {
	name, _, _ := strings.Cut(job.Words, " ")
	return slices.ContainsFunc(forAgents, func(c command) bool { return c.name == name })
}

type command struct {
	name    string
	usage   string // the words after the name: "<one that is needed>", "[a word that may follow]", or none
	anyWord bool   // the word that may follow is a name, and not the one in usage
	summary string
	// doing is posted before the command runs, if that takes a while or must not be done twice.
	doing string
	// run may be called again after a crash. An error is answered, unless it is marked with later.
	run func(context.Context, *call) (reply, error)

	forAnyone bool // it needs no write access
	live      bool // it reaches the hosts
	// instead is what to do on a public repo, for a command whose result is not for the public.
	instead string
}

// call is a command that may run.
type call struct {
	*Flow
	gh      *github.Client
	job     flow.Command
	pull    github.Pull
	tip     string // of a fleet repo, as the command began
	person  bool   // the commenter is surely no agent of the tip
	arg     string
	resumed bool // an earlier attempt got as far as posting doing
}

// reply is the answer's Markdown, or else the job that will give it.
type reply struct {
	text string
	next flow.Job
}

func say(format string, args ...any) (reply, error) {
	return reply{text: fmt.Sprintf(format, args...)}, nil
}

func (c command) form() string { return "`" + strings.TrimSpace(trigger+" "+c.name+" "+c.usage) + "`" }

func (c command) takes(args []string) bool {
	if strings.HasPrefix(c.usage, "<") {
		return len(args) == 1
	}
	return len(args) == 0 || len(args) == 1 && (c.anyWord || "["+strings.TrimLeft(args[0], "-")+"]" == c.usage)
}

// choose returns the command that a job names and its argument, or else what is wrong with it.
func choose(job flow.Command) (_ command, arg, wrong string) {
	words := strings.Fields(job.Words)
	if len(words) == 0 {
		words = []string{"help"}
	}
	commands := all(job)
	i := slices.IndexFunc(commands, func(c command) bool { return c.name == words[0] })
	switch {
	case job.Several:
		wrong = "This comment has more than one command, so none was run. Write each in a comment of its own."
	case i < 0:
		var names []string
		for _, c := range commands {
			names = append(names, c.name)
		}
		wrong = "There is no command " + markdown.Code(words[0]) + "."
		if meant, ok := problem.Nearest(words[0], names); ok {
			wrong += " Did you mean " + commands[slices.Index(names, meant)].form() + "?"
		}
		wrong += "\n\n" + table(job)
	case words[0] == askName: // it says itself what is missing
		return commands[i], strings.Join(words[1:], " "), ""
	case !commands[i].takes(words[1:]):
		wrong = "Nothing was run. Write " + commands[i].form() + ", with nothing else on its line."
	default:
		return commands[i], strings.Join(words[1:], " "), ""
	}
	return command{}, "", wrong
}
