package gitops

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/words"
)

const (
	heading, succeeded = "### ", "✅"

	maxRows     = 30  // with more, agents are grouped by their result
	maxUnfolded = 5   // names in a cell
	maxMessage  = 500 // bytes; escaping can make five of one, and a failure's block must still fit
	maxDetail   = 3000
	tryAgain    = "To try again, push a fix, comment `/clawup apply`, or re-run the `" + ApplyCheck + "` check."
	confirm     = "**To confirm,** someone with write access comments `/clawup apply` on a merged pull request, " +
		"or re-runs this commit's `" + ApplyCheck + "` check, with the button of that check alone. " +
		"To call it off, revert the change. After another push, this check confirms nothing."

	tryAgainInWorkflow = "To try again, push a fix, comment `/clawup apply`, or re-run the job."
	confirmInWorkflow  = "**To confirm,** someone with write access comments `/clawup apply` on a merged pull request. " +
		"To call it off, revert the change."
)

// title is the outcome as one line of plain text.
func (o *outcome) title() string {
	agents := map[reconcile.Outcome]int{}
	for _, host := range o.sorted() {
		agents[host.Outcome] += len(host.Agents)
	}
	var counts []string
	for _, kind := range outcomes {
		if agents[kind] == 0 || kind == reconcile.Unchanged {
			continue
		}
		number, word := fmt.Sprint(agents[kind]), string(kind)
		if len(counts) == 0 {
			number = words.Count(agents[kind], "agent")
		}
		if kind == reconcile.Working && o.running() {
			word = "under way"
		} else if kind == reconcile.Working {
			word = "unfinished"
		}
		counts = append(counts, number+" "+word)
	}
	lead := "Deployed"
	switch {
	case o.waiting():
		lead = "Waiting for a confirmation"
	case o.running():
		lead = "Deploying"
	case o.postponed != "":
		lead = "Deploy paused"
	case o.failed() && !o.acted():
		lead = "Not deployed"
	case o.failed():
		lead = "Deploy failed"
	case len(counts) == 0 && !o.changed():
		lead = "The fleet is up to date"
	}
	if len(counts) == 0 {
		return lead
	}
	return lead + ": " + strings.Join(counts, ", ")
}

func (o *outcome) running() bool { return !o.ended && o.postponed == "" }

// markdown is the outcome in at most limit bytes.
func (o *outcome) markdown(limit int) string {
	icon, timing := succeeded, ""
	switch {
	case o.running():
		icon = "⏳"
	case o.postponed != "" || o.waiting():
		icon = "⏸️"
	case o.failed():
		icon = "❌"
	}
	if o.ended && o.acted() {
		timing = ", in " + duration(o.took)
	}
	hosts := o.sorted()
	var page strings.Builder
	fmt.Fprintf(&page, "%s%s %s\n\n", heading, icon, o.title())
	if o.postponed != "" {
		page.WriteString(o.postponed + "\n\n")
	}
	if o.err != nil {
		page.WriteString(o.stopped(limit / 8))
	}
	page.WriteString(fit(o.failures(hosts), limit/3, "failure"))
	page.WriteString(o.results(hosts, limit/3))
	page.WriteString(oldMachines(hosts, limit/32))
	page.WriteString(savedEdits(hosts, limit/12))
	page.WriteString(o.next())
	fmt.Fprintf(&page, "<sub>Commit %s%s</sub>\n", o.commit, timing)
	return page.String()
}

func (o *outcome) stopped(limit int) string {
	running := "No host was touched: the agents run as before."
	if o.acted() {
		running = "The hosts that are not listed below run as before."
	}
	if wait, ok := errors.AsType[*reconcile.ConfirmationError](o.err); ok {
		return "This apply would " + markdown.Text(markdown.Cut(wait.Deed, limit/6)) + ".\n\n" + running + "\n\n"
	}
	return o.cause(o.err, "clawup apply", limit) + "\n" + running + "\n\n"
}

// next says what a person can do about an apply that did not go through.
func (o *outcome) next() string {
	switch {
	case o.waiting() && o.workflow:
		return confirmInWorkflow + "\n\n"
	case o.waiting():
		return confirm + "\n\n"
	case o.failed() && o.workflow:
		return tryAgainInWorkflow + "\n\n"
	case o.failed():
		return tryAgain + "\n\n"
	}
	return ""
}

// failures has one block for each kind of failure, since a bad release fails the same way on every host.
func (o *outcome) failures(hosts []reconcile.HostReport) []string {
	failed := slices.DeleteFunc(slices.Clone(hosts), func(h reconcile.HostReport) bool { return h.Failure == nil })
	slices.SortStableFunc(failed, byOutcome)
	var blocks []string
	for _, group := range groupBy(failed, func(h reconcile.HostReport) string {
		return h.Failure.What + "\x00" + h.Failure.Running + "\x00" + h.Failure.Next
	}) {
		f := group[0].Failure
		block := fmt.Sprintf("#### %s: %s\n\n- **What failed:** %s.\n- **What runs now:** %s\n- **What to do:** %s\n",
			o.result(group[0]), names(agentsOf(group...), 400), sentence(strings.TrimSuffix(f.What, ".")), sentence(f.Running), sentence(f.Next))
		if o.private && f.Detail != "" {
			block += fmt.Sprintf("\n<details><summary>Details from <code>%s</code></summary>\n\n%s\n</details>\n",
				html.EscapeString(group[0].Host), markdown.Fence("text", markdown.Cut(markdown.Printable(f.Detail), maxDetail)))
		}
		blocks = append(blocks, block)
	}
	return blocks
}

func savedEdits(hosts []reconcile.HostReport, limit int) string {
	var lines []string
	for _, host := range hosts {
		for _, edit := range host.Edits {
			lines = append(lines, fmt.Sprintf("- %s edited %s, saved as %s", markdown.Code(edit.Agent), markdown.Code(edit.Path), markdown.Code(edit.SavedAs)))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "#### 📝 Edits by agents were set aside\n\nThe repo's version is live. To keep an edit, copy it from the host and commit it.\n\n" +
		fit(lines, limit, "edit") + "\n"
}

// results has a row for each agent that changed, or for each result if they are many.
func (o *outcome) results(hosts []reconcile.HostReport, limit int) string {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h reconcile.HostReport) bool { return len(h.Agents) == 0 })
	changed := slices.DeleteFunc(slices.Clone(hosts), func(h reconcile.HostReport) bool { return h.Outcome == reconcile.Unchanged })
	slices.SortStableFunc(changed, byOutcome)
	var text strings.Builder
	busy := len(agentsOf(changed...))
	switch {
	case busy > maxRows:
		groups := groupBy(changed, o.result)
		var rows []string
		for _, group := range groups {
			agents := agentsOf(group...)
			cell := names(agents, limit/len(groups)-600)
			if len(agents) > maxUnfolded {
				cell = fmt.Sprintf("<details><summary>%d agents</summary>%s</details>", len(agents), cell)
			}
			rows = append(rows, fmt.Sprintf("| %s | %s |", o.result(group[0]), cell))
		}
		text.WriteString("| Result | Agents |\n| --- | --- |\n" + fit(rows, limit, "result") + "\n")
	case busy > 0:
		text.WriteString("| Agent | Result | Time |\n| --- | --- | ---: |\n")
		for _, host := range changed {
			for _, agent := range agentsOf(host) {
				fmt.Fprintf(&text, "| %s | %s | %s |\n", markdown.Code(agent), o.result(host), duration(host.Took))
			}
		}
		text.WriteString("\n")
	}
	if same := len(agentsOf(hosts...)) - busy; same > 0 && busy > 0 {
		fmt.Fprintf(&text, "%s needed no change.\n\n", words.Count(same, "other agent"))
	} else if same > 0 && o.ended {
		fmt.Fprintf(&text, "%s needed no change.\n\n", words.Count(same, "agent"))
	}
	return text.String()
}

// byOutcome puts first what a re-run would confirm, so that it is never what gets cut.
func byOutcome(a, b reconcile.HostReport) int {
	rank := func(h reconcile.HostReport) int {
		if h.Failure != nil && h.Failure.Confirmable {
			return -1
		}
		return slices.Index(outcomes, h.Outcome)
	}
	return cmp.Compare(rank(a), rank(b))
}

// oldMachines names those that were deleted after their agents had moved.
func oldMachines(hosts []reconcile.HostReport, limit int) string {
	old := slices.DeleteFunc(slices.Clone(hosts), func(h reconcile.HostReport) bool { return len(h.Agents) > 0 || h.Outcome != reconcile.Retired })
	if len(old) == 0 {
		return ""
	}
	return fmt.Sprintf("Released %s: %s. A copy of the memory stays there until `clawup purge`.\n\n",
		words.Count(len(old), "old machine"), names(agentsOf(old...), limit))
}

func (o *outcome) result(host reconcile.HostReport) string {
	switch {
	case host.Failure != nil && host.Failure.Confirmable:
		return "⏸️ Waiting"
	case len(host.MovedFrom) > 0 && (host.Outcome == reconcile.Created || host.Outcome == reconcile.Updated):
		return "✅ Updated, with memory moved from " + names(host.MovedFrom, 0)
	}
	switch host.Outcome {
	case reconcile.Working:
		if !o.running() {
			return "⏸️ Unfinished"
		}
		return "⏳ " + sentence(markdown.Cut(cmp.Or(host.Step, "working"), 80))
	case reconcile.Created:
		return "✅ Created"
	case reconcile.Updated:
		if host.Restarted {
			return "✅ Updated and restarted"
		}
		return "✅ Updated, no restart"
	case foundDone:
		return "✅ Done by an earlier attempt"
	case reconcile.Retired:
		return "💤 Retired, memory kept"
	case reconcile.HeldBack:
		return "✋ Held back"
	case reconcile.RolledBack:
		return "↩️ Rolled back"
	}
	return "❌ Failed"
}

// agentsOf falls back on the host's name, for a machine whose agents have left or could not be read.
func agentsOf(hosts ...reconcile.HostReport) []string {
	var agents []string
	for _, host := range hosts {
		if agents = append(agents, host.Agents...); len(host.Agents) == 0 {
			agents = append(agents, host.Host)
		}
	}
	return agents
}

func duration(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return words.Lasting(d)
}
