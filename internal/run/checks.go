package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/host"
)

// Checks are a repo's shell commands. A failed setup command ends them; a failed check does not.
type Checks struct {
	Commit        string // the head if empty, or else one that Commit returned
	Setup, Checks []string
	Limit         time.Duration // for all together; the manifest's if zero
	// Untrusted code, such as a fork's, runs without the repo's build caches, which it could poison.
	Untrusted bool
}

// Status is how a command ended.
type Status string

// The statuses.
const (
	Passed      Status = "passed"
	Failed      Status = "failed"
	TimedOut    Status = "timed out"
	OutOfMemory Status = "out of memory"
	MissingTool Status = "missing tool" // the host's fault, not the commit's
	Skipped     Status = "skipped"      // after a failed setup or a timeout
)

// Command is one that was to run.
type Command struct {
	Command  string
	Setup    bool
	Status   Status
	ExitCode int
	Tool     string // the one that is missing, if its name is known
	Took     time.Duration
	Output   string // its last 32 KB at most
	Cut      bool   // there was more output
}

// Report has every command, in order.
type Report struct{ Commands []Command }

// Passed reports whether all commands did.
func (r Report) Passed() bool {
	return !slices.ContainsFunc(r.Commands, func(c Command) bool { return c.Status != Passed })
}

// MissingTool returns the first command that lacked a tool. The report then says nothing of the commit.
func (r Report) MissingTool() (Command, bool) {
	i := slices.IndexFunc(r.Commands, func(c Command) bool { return c.Status == MissingTool })
	if i < 0 {
		return Command{}, false
	}
	return r.Commands[i], true
}

// Check runs commands as the user checks, in a copy of their own, once for each commit. A fault of the host is a HostError.
func (r *Run) Check(ctx context.Context, c Checks) (report Report, err error) {
	job := host.Job{
		Commit: cmp.Or(c.Commit, r.record.Head), Base: r.record.Base, Setup: c.Setup, Checks: c.Checks,
		Limit: cmp.Or(c.Limit, r.runner.Fleet.Work.ChecksTimeout), NoCache: c.Untrusted,
	}
	switch {
	case len(c.Setup)+len(c.Checks) == 0:
		return report, nil
	case r.local:
		return report, ErrLocal
	case r.repo.URL == "" || job.Commit != r.record.Head && !r.made(job.Commit):
		return report, fmt.Errorf("the run has no commit %q to check", job.Commit)
	}
	exits, err := r.await(ctx, job)
	if err != nil {
		return report, err
	}
	for i, text := range slices.Concat(c.Setup, c.Checks) {
		command := Command{Status: Skipped}
		if i < len(exits) {
			command = judge(exits[i])
		}
		command.Command, command.Setup, command.Output, command.Tool = r.Clean(text), i < len(c.Setup), r.Clean(command.Output), r.Clean(command.Tool)
		report.Commands = append(report.Commands, command)
	}
	return report, nil
}

// await starts the job a second time if the machine restarts under it.
func (r *Run) await(ctx context.Context, job host.Job) (exits []host.Exit, err error) {
	for start, restarts, done := r.barred == nil, 0, false; !done; {
		err = r.do(ctx, func(s *host.Session) (err error) {
			if exits, done, err = s.Check(ctx, r.name, job, start); err == nil && !done {
				err = s.RenewRun(ctx, r.name)
			}
			return err
		})
		start = errors.Is(err, host.ErrJobStopped)
		if start && r.barred != nil {
			return nil, r.barred
		} else if start && restarts == 0 {
			restarts++
		} else if err != nil {
			return nil, err
		}
	}
	return exits, nil
}

// How shells, make and env say that a program is not there. A name with a slash is a file that the commit lacks.
var notFound = regexp.MustCompile(`(?m)(?:: ([^\s:]+): (?:command )?not found|^(?:\S*make(?:\[\d+\])?|\S*env): ['‘]?([^\s:'’]+)['’]?: (?:No such file or directory|Command not found))\r?$`)

func judge(e host.Exit) Command {
	c := Command{Status: Failed, ExitCode: e.Status, Took: e.Took, Output: e.Output, Cut: len(e.Output) >= host.MostOutput}
	if _, rest, ok := strings.Cut(c.Output, "\n"); ok && c.Cut {
		c.Output = rest // half a secret would not be masked
	}
	switch {
	case e.Result == "oom-kill":
		c.Status = OutOfMemory
	case e.Result == "timeout":
		c.Status = TimedOut
	case e.Status == 0:
		c.Status = Passed
	case e.Status == 127 || strings.Contains(e.Output, "] Error 127"):
		if all := notFound.FindAllStringSubmatch(c.Output, -1); all != nil {
			if tool := all[len(all)-1][1] + all[len(all)-1][2]; !strings.Contains(tool, "/") {
				c.Status, c.Tool = MissingTool, tool
			}
		}
	}
	return c
}

var colours = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

// EndOf is the last room bytes of a command's output, without its colours.
func EndOf(output string, room int) string {
	output = strings.TrimSpace(colours.ReplaceAllString(output, ""))
	if len(output) > room {
		output = "…" + strings.ToValidUTF8(output[len(output)-room:], "")
	}
	return output
}
