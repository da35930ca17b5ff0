package gitops

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/url"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/problem"
)

// planRoom leaves space for a comment's marker and for what this package adds to a plan.
const planRoom = github.MaxText - 1000

// verdict is what a plan job has to say.
type verdict struct {
	failed  bool
	title   string
	text    string
	notable bool // worth a new comment

	problems problem.List
	plan     *plan.Plan
}

// Result is a plan job's verdict.
type Result struct {
	Commit   string
	Refresh  bool // only a push to the base called for it
	Failed   bool
	Title    string
	Markdown string
	Problems problem.List // at their places in the head
	Plan     *plan.Plan   // nil if no fleet file changes, or no plan could be made
}

func (f *Flow) tellOf(commit string, refresh bool, v verdict) {
	if f.Planned != nil {
		f.Planned(Result{Commit: commit, Refresh: refresh, Failed: v.failed, Title: v.title, Markdown: v.text, Problems: v.problems, Plan: v.plan})
	}
}

func (p *pullPlan) tell(v verdict) { p.tellOf(p.pull.Head, p.job.Refresh, v) }

func planned(p *plan.Plan, commit, outlook, whole string, withheld bool) verdict {
	v := verdict{
		failed: p.Rejected(), title: p.Headline(), notable: p.Notable(),
		text: withOutlook(p, commit, outlook, whole), plan: p,
	}
	if withheld {
		v.title = "Waiting for someone with write access to allow a new remote source"
		v.text += "\n> [!NOTE]\n> This pull request adds a remote source, and its author has no write access, so clawup has not fetched it. " +
			"If you have write access and trust the source, comment `/clawup plan` or re-run the `" + PlanCheck + "` check.\n"
	}
	return v
}

func notice(title, body, commit string) verdict {
	text := "### " + title + "\n\n" + body + "\n"
	if commit != "" {
		text += "\n<sub>Plan of " + markdown.Code(commit) + ".</sub>\n"
	}
	return verdict{title: title, text: text}
}

func leftAlone(commit string) verdict {
	return notice("No agent changes", "This leaves the fleet's files alone, so nothing changes when it is merged.", commit)
}

func otherBranch(branch, deployed string) verdict {
	return notice("Nothing to plan", fmt.Sprintf("This goes into %s, and only %s is deployed.", markdown.Code(branch), markdown.Code(deployed)), "")
}

func unmergeable(commit, base string, files []string) verdict {
	body := fmt.Sprintf("This branch has no history in common with %s. Rebase it onto that branch.", markdown.Code(base))
	if len(files) > 0 {
		body = fmt.Sprintf("GitHub cannot merge this into %s, and both sides have changed %s. Resolve the conflict and push, and the plan will follow.",
			markdown.Code(base), names(files, 4000))
	}
	v := notice("A merge conflict is in the way of the plan", body, commit)
	v.failed, v.notable = true, true
	return v
}

func couldNotPlan(err error, to audience) verdict {
	v := notice("clawup could not make the plan", to.cause(err, "clawup plan --base origin/HEAD", 8000)+"\nIf this does not pass by itself, re-run the check.", "")
	v.failed = true
	return v
}

func (v verdict) check(commit string, t tag) github.Check {
	check := github.Check{Name: PlanCheck, Commit: commit, Conclusion: github.Success, Title: v.title, Summary: v.text, Annotations: v.problems}
	if v.failed {
		check.Conclusion = github.Failure
	}
	check.ExternalID = t.encode(check)
	return check
}

// placed returns the problems of a merge result that have a place in the head, at that place.
func placed(problems problem.List, merged, head fs.FS) (found problem.List) {
	files := map[string]func(line int) (int, bool){}
	for _, p := range problems {
		if files[p.File] == nil {
			files[p.File] = lineMap(merged, head, p.File)
		}
		var ok bool
		if p.Line, ok = files[p.File](p.Line); ok {
			found = append(found, p)
		}
	}
	return found
}

// lineMap finds a line of a merged file in the head's version, on which GitHub shows annotations.
// It finds nothing for a remote identity's file, or for a line that only the base has.
func lineMap(merged, head fs.FS, file string) func(line int) (int, bool) {
	_, err := fs.Lstat(head, file)
	exists := err == nil || fleet.IsManifest(file) // a deleted manifest is in the diff too
	from, _ := fs.ReadFile(merged, file)           // a link or a folder has no lines to move
	to, _ := fs.ReadFile(head, file)
	edits := udiff.Lines(string(from), string(to))
	return func(line int) (int, bool) {
		moved := line
		for _, edit := range edits {
			first := 1 + bytes.Count(from[:edit.Start], []byte("\n"))
			removed := bytes.Count(from[edit.Start:edit.End], []byte("\n"))
			if line < first {
				break
			} else if line < first+removed {
				return 0, false
			}
			moved += strings.Count(edit.New, "\n") - removed
		}
		return moved, exists
	}
}

// tag is what a plan's check run remembers, in its external id.
type tag struct {
	pull    int
	allowed bool   // a writer has allowed this commit's remote sources
	base    string // of a merge group
}

// encode adds a digest of the check run, by which a later plan knows that it has nothing new to say.
func (t tag) encode(check github.Check) string {
	digest := sha256.Sum256(fmt.Append(nil, check.Conclusion, check.Summary, check.Annotations))
	return fmt.Sprintf("pull=%d&allowed=%t&base=%s&digest=%.8x", t.pull, t.allowed, t.base, digest)
}

func parseTag(externalID string) tag {
	values, _ := url.ParseQuery(externalID) // what cannot be read is absent
	pull, _ := strconv.Atoi(values.Get("pull"))
	return tag{pull: pull, allowed: values.Get("allowed") == "true", base: values.Get("base")}
}
