package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/words"
)

const mostInlineFindings = 30

// The most bytes that each part of a review takes. Together they stay under GitHub's limit.
const (
	summaryRoom  = 4000
	criteriaRoom = 28000
	commandsRoom = 4000
	outputRoom   = 12000
	findingsRoom = 14000
)

// asManyAsFit joins the first items, and says how many it has left out.
func asManyAsFit(items []string, room int) string {
	var b strings.Builder
	for i, item := range items {
		if b.Len()+len(item) > room {
			fmt.Fprintf(&b, "\n%d more did not fit.\n", len(items)-i)
			break
		}
		b.WriteString(item)
	}
	return b.String()
}

var criterionMarks = map[string]string{isMet: "✅ met", isUnmet: "❌ unmet", isUnknown: "❔ cannot tell"}

// render returns the review's text, and its comments on lines that the diff has.
func (v testVerdict) render(diff github.Diff) (string, []github.LineComment) {
	comments, rest := v.placeFindings(diff)
	parts := []string{fmt.Sprintf("### %s at %.7s", v.outcome().title(), v.job.Commit)}
	if !v.report.Passed() {
		parts = append(parts, "**The repo's checks failed.**")
	}
	if v.withheld != "" {
		parts = append(parts, v.withheld)
	}
	var rows, findings []string
	for _, c := range v.Criteria {
		rows = append(rows, fmt.Sprintf("| %s | %s | %s |\n", markdown.SafeCell(c.Criterion, 400), criterionMarks[c.Status], markdown.SafeCell(c.Evidence, 700)))
	}
	parts = append(parts, markdown.Safe(v.Summary, summaryRoom),
		"| Criterion | Result | Evidence |\n| --- | --- | --- |\n"+asManyAsFit(rows, criteriaRoom), v.checksText())
	for _, f := range rest {
		findings = append(findings, f.heading(true)+"\n\n"+markdown.Safe(f.Text, 2000)+"\n\n")
	}
	if len(findings) > 0 {
		parts = append(parts, "#### Other findings", asManyAsFit(findings, findingsRoom))
	}
	return asParagraphs(append(parts, v.footer(), fmt.Sprintf(testTrailer, v.job.Check, v.outcome()))), comments
}

func asParagraphs(parts []string) string {
	for i := range parts {
		parts[i] = strings.TrimRight(parts[i], "\n")
	}
	return strings.Join(parts, "\n\n")
}

func (f testFinding) heading(withPlace bool) string {
	heading := "**Does not block**"
	if f.blocking() {
		heading = "**Must be fixed**"
	}
	if place := markdown.Cut(f.Path, 300); withPlace && place != "" && f.Line > 0 {
		heading += " in " + markdown.Code(fmt.Sprint(place, ":", f.Line))
	} else if withPlace && place != "" {
		heading += " in " + markdown.Code(place)
	}
	return heading
}

// placeFindings returns the comments, and the findings that get none of their own.
func (v testVerdict) placeFindings(diff github.Diff) (comments []github.LineComment, rest []testFinding) {
	var blocking, minor []testFinding
	for _, f := range v.Findings {
		if f.blocking() {
			blocking = append(blocking, f)
		} else {
			minor = append(minor, f)
		}
	}
	for _, f := range slices.Concat(blocking, minor) {
		c := github.LineComment{Path: strings.TrimPrefix(f.Path, "./"), StartLine: f.StartLine, Line: f.Line}
		c.Text = f.heading(false) + "\n\n" + markdown.Safe(f.Text, 6000)
		if len(comments) < mostInlineFindings && diff.Takes(c) {
			comments = append(comments, c)
		} else {
			rest = append(rest, f)
		}
	}
	// The resolver works on threads, so whatever blocks must be in one.
	if v.outcome() == testFailed && (len(blocking) == 0 || slices.ContainsFunc(rest, testFinding.blocking)) {
		if c, ok := firstLineOf(diff); ok {
			c.Text = v.obstacles(rest)
			comments = append(comments, c)
		}
	}
	return comments, rest
}

func firstLineOf(diff github.Diff) (github.LineComment, bool) {
	for _, file := range diff.Files {
		if len(file.Lines) > 0 {
			return github.LineComment{Path: file.Path, Line: file.Lines[0].First}, true
		} else if len(file.OldLines) > 0 {
			return github.LineComment{Path: file.Path, Line: file.OldLines[0].First, Old: true}, true
		}
	}
	return github.LineComment{}, false
}

// obstacles lists what fails the pull request and has no thread of its own.
func (v testVerdict) obstacles(unplaced []testFinding) string {
	var items []string
	for _, c := range v.report.Commands {
		if c.Status != run.Passed && c.Status != run.Skipped {
			items = append(items, fmt.Sprintf("- The check %s did not pass: %s.\n", markdown.Code(markdown.Cut(c.Command, 200)), statusOfCommand(c)))
		}
	}
	for _, c := range v.Criteria {
		if c.Status == isUnmet {
			items = append(items, fmt.Sprintf("- **Unmet:** %s (%s)\n", markdown.SafeCell(c.Criterion, 400), markdown.SafeCell(c.Evidence, 700)))
		}
	}
	for _, f := range unplaced {
		if f.blocking() {
			items = append(items, fmt.Sprintf("- %s: %s\n", f.heading(true), markdown.SafeCell(f.Text, 2000)))
		}
	}
	return asParagraphs([]string{"**Must be fixed.** This is about the whole change, and not this line.", markdown.Safe(v.Summary, summaryRoom), asManyAsFit(items, findingsRoom)})
}

func statusOfCommand(c run.Command) string {
	if c.Status == run.Failed {
		return fmt.Sprint("exit status ", c.ExitCode)
	}
	return string(c.Status)
}

// checksText shows no output in public, since that may tell of the host.
func (v testVerdict) checksText() string {
	if len(v.report.Commands) == 0 {
		return "No check ran: the fleet's manifest has none for this repo."
	}
	var rows, outputs []string
	for _, c := range v.report.Commands {
		mark, command := "❌", markdown.Code(markdown.Cut(c.Command, 200))
		if c.Status == run.Passed {
			mark = "✅"
		} else if output := run.EndOf(c.Output, 3000); output != "" && !v.public {
			outputs = append(outputs, "\nThe end of the output of "+command+":\n\n"+strings.TrimRight(markdown.Fence("text", output), "\n")+"\n")
		}
		rows = append(rows, fmt.Sprintf("| %s | %s %s |\n", command, mark, statusOfCommand(c)))
	}
	return "| Check | Result |\n| --- | --- |\n" + asManyAsFit(rows, commandsRoom) + asManyAsFit(outputs, outputRoom)
}

func (v testVerdict) footer() string {
	return fmt.Sprintf("%s used %s.", markdown.Code(v.job.Agent), words.Count(v.tokens.Total(), "token"))
}

// withoutVerdict is the check run's text when the checks have run and the agent has failed.
func (v testVerdict) withoutVerdict(failure *run.TaskError) string {
	parts := []string{"The commit was not judged. " + failure.Why()}
	if failure.Detail != "" && !v.public {
		parts = append(parts, markdown.Fence("text", markdown.Cut(failure.Detail, 2000)))
	}
	return asParagraphs(append(parts, v.checksText(), v.footer()))
}
