package review

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/run"
)

// testBrief is all that a tester is told of a pull request. It holds only what a reader on GitHub can see.
type testBrief struct {
	Title       string        `json:"title"`
	Description string        `json:"description"`
	Issues      []briefIssue  `json:"issues,omitempty"`
	Checks      []briefCheck  `json:"checks"`
	Threads     []briefThread `json:"earlierFindings,omitempty"`
}

type briefIssue struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Body   string `json:"body"`
}

type briefCheck struct {
	Command string     `json:"command"`
	Status  run.Status `json:"status"`
	Output  string     `json:"endOfOutput,omitempty"`
}

type briefThread struct {
	Path     string   `json:"path"`
	Line     int      `json:"line"`
	Resolved bool     `json:"resolved"`
	Comments []string `json:"comments"`
}

const mostBriefThreads = 60

// briefOf passes on only clawup's own comments, since anyone may be able to write in a thread.
func briefOf(facts github.Pull, issues []github.ClosedIssue, threads []github.ReviewThread) testBrief {
	b := testBrief{Title: markdown.VisibleTitle(facts.Title), Description: markdown.Visible(facts.Body), Checks: []briefCheck{}}
	for _, issue := range issues {
		b.Issues = append(b.Issues, briefIssue{issue.Number, markdown.VisibleTitle(issue.Title), markdown.Visible(issue.Body)})
	}
	for _, thread := range threads {
		if thread.Comments[0].Kind != testReviewKind {
			continue
		}
		earlier := briefThread{Path: thread.Path, Line: thread.Line, Resolved: thread.Resolved}
		for _, c := range thread.Comments {
			if c.Own && !c.Hidden {
				earlier.Comments = append(earlier.Comments, markdown.Cut(markdown.Visible(c.Text), 1000))
			}
		}
		b.Threads = append(b.Threads, earlier)
	}
	b.Threads = b.Threads[max(0, len(b.Threads)-mostBriefThreads):]
	return b
}

func (b testBrief) with(report run.Report) testBrief {
	for _, c := range report.Commands {
		room := 12000
		if c.Status == run.Passed {
			room = 1000
		}
		b.Checks = append(b.Checks, briefCheck{c.Command, c.Status, run.EndOf(c.Output, room)})
	}
	return b
}

// testResult is what a tester hands back. It has no word for a branch, a commit or a pull request: those are the job's.
type testResult struct {
	Verdict  string          `json:"verdict"`
	Summary  string          `json:"summary"`
	Criteria []testCriterion `json:"criteria"`
	Findings []testFinding   `json:"findings"`
}

type testCriterion struct {
	Criterion string `json:"criterion"`
	Status    string `json:"status"`
	Evidence  string `json:"evidence"`
}

type testFinding struct {
	Path      string `json:"path"`
	StartLine int    `json:"startLine"`
	Line      int    `json:"line"`
	Blocks    *bool  `json:"blocks"`
	Text      string `json:"text"`
}

// The words of a result.
const (
	saysPass, saysChanges, saysUnsure = "pass", "changes", "unsure"
	isMet, isUnmet, isUnknown         = "met", "unmet", "unknown"
)

const testInstructions = `Judge this pull request against the acceptance criteria in its description and its issues. If they list none, derive them from what it says that it does.
The repo's checks have run, and their results are in the data. Read the code, but do not run or change it.
Report a finding on a line of the new version of a file, with its path from the top of the repo.
Do not repeat an earlier finding that is still open. But if it must be fixed, is not, and was not declined for a sound reason, the verdict is changes, and the summary says why.`

const testShape = `{
  "verdict": "pass, changes, or unsure if a person must look",
  "summary": "The reason for the verdict, in a few sentences.",
  "criteria": [{"criterion": "One testable statement", "status": "met, unmet, or unknown if you cannot tell", "evidence": "What shows it"}],
  "findings": [{"path": "src/cart.go", "startLine": 10, "line": 12, "blocks": true, "text": "What goes wrong, and what would fix it"}]
}

Give at least one criterion, and no other key. "findings" may be empty, and "startLine" may be left out.`

func testTask(brief testBrief, into *testResult) run.Task {
	return run.Task{
		Step: "judge", Skill: "tester-queue-handler", Instructions: testInstructions, Data: brief, Shape: testShape,
		Validate: func(result json.RawMessage) (err error) {
			*into, err = parseTestResult(result)
			return err
		},
	}
}

func parseTestResult(data []byte) (r testResult, _ error) {
	if err := run.Decode(data, &r); err != nil {
		return r, err
	}
	var faults []error
	oneOf := func(key string, word *string, words ...string) {
		if *word = strings.ToLower(strings.TrimSpace(*word)); !slices.Contains(words, *word) {
			faults = append(faults, fmt.Errorf("%s must be one of: %s", key, strings.Join(words, ", ")))
		}
	}
	filled := func(key, text string) {
		if strings.TrimSpace(text) == "" {
			faults = append(faults, fmt.Errorf("%s is empty", key))
		}
	}
	oneOf("verdict", &r.Verdict, saysPass, saysChanges, saysUnsure)
	filled("summary", r.Summary)
	if len(r.Criteria) == 0 {
		faults = append(faults, errors.New("criteria is empty"))
	}
	for i, c := range r.Criteria {
		oneOf(fmt.Sprintf("criteria[%d].status", i), &r.Criteria[i].Status, isMet, isUnmet, isUnknown)
		filled(fmt.Sprintf("criteria[%d].criterion", i), c.Criterion)
		filled(fmt.Sprintf("criteria[%d].evidence", i), c.Evidence)
	}
	for i, finding := range r.Findings {
		filled(fmt.Sprintf("findings[%d].text", i), finding.Text)
		if finding.Blocks == nil {
			faults = append(faults, fmt.Errorf("findings[%d].blocks must be true or false", i))
		}
	}
	return r, errors.Join(faults[:min(len(faults), 10)]...)
}
