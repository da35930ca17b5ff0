package preview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/words"
)

// Report is what a preview found. Its text is cleared of the hosts' secrets, and not escaped.
type Report struct {
	Agents []Agent `json:"agents"`
}

// Agent is one agent's part of a report. It has results, or else one of Skipped and Failure says why not.
type Agent struct {
	Name    string `json:"name"`
	Skipped string `json:"skipped,omitempty"` // nothing is amiss
	Failure string `json:"failure,omitempty"`
	Cause   string `json:"cause,omitempty"` // of the failure; it may hold addresses

	// Joins is the deployed host that a new agent would join. Such an agent has only the proposed side.
	Joins    string `json:"joins,omitempty"`
	Deployed Side   `json:"deployed,omitzero"`
	Proposed Side   `json:"proposed,omitzero"`
	// Differences are the files that the sides' models are shown in two versions, and "name" and "model".
	Differences []string `json:"differences,omitempty"`
	// UnseenSkills have changed, and no prompt names them.
	UnseenSkills []string `json:"unseenSkills,omitempty"`
	Notes        []string `json:"notes,omitempty"`
	Results      []Result `json:"results"`
}

// Side is one version of an agent.
type Side struct {
	Name        string `json:"name"`
	Model       string `json:"model"`
	Commit      string `json:"commit,omitempty"`
	WorkingTree bool   `json:"workingTree,omitempty"`
}

// Result is one prompt with its two answers.
type Result struct {
	Name   string `json:"name,omitempty"` // empty for a question
	Prompt string `json:"prompt"`
	Skill  string `json:"skill,omitempty"`
	// Same says that both sides would be sent the same. Only one was asked, so that chance is not taken for a change.
	Same     bool    `json:"same"`
	Verdict  Verdict `json:"verdict"`
	Deployed Answer  `json:"deployed,omitzero"`
	Proposed Answer  `json:"proposed"`
}

// Answer is what one side said.
type Answer struct {
	Text      string     `json:"text"`
	Failure   string     `json:"failure,omitempty"` // why there is no text
	Cause     string     `json:"cause,omitempty"`   // of the failure; it may hold addresses
	Tokens    run.Tokens `json:"tokens"`
	Missing   []string   `json:"missing,omitempty"`   // what it must hold, and does not
	Forbidden []string   `json:"forbidden,omitempty"` // what it must not hold, and does
}

// Verdict is what a change does to one result.
type Verdict string

// The verdicts. Passes and Fails say nothing of the change: the deployed side did the same, or gave no answer.
const (
	Answered Verdict = "answered" // a question, which nothing judges
	Passes   Verdict = "passes"
	Mended   Verdict = "mended"
	Broke    Verdict = "broke"
	Fails    Verdict = "fails"
	NoAnswer Verdict = "no-answer"
)

func (v Verdict) good() bool { return v == Answered || v == Passes || v == Mended }

func (a *Answer) judge(e identity.Eval) {
	for _, must := range e.Must {
		if !must.In(a.Text) {
			a.Missing = append(a.Missing, must.String())
		}
	}
	for _, mustNot := range e.MustNot {
		if mustNot.In(a.Text) {
			a.Forbidden = append(a.Forbidden, mustNot.String())
		}
	}
}

func (a Answer) passes() bool { return a.Failure == "" && len(a.Missing)+len(a.Forbidden) == 0 }

// settle gives the verdict. A new agent has nothing to mend or break.
func (r *Result) settle(isNew bool) {
	if r.Same {
		r.Deployed = r.Proposed
		r.Deployed.Tokens = run.Tokens{}
	}
	old, next := r.Deployed, r.Proposed
	if isNew {
		old = next
	}
	switch {
	case next.Failure != "" || r.Name == "" && old.Failure != "":
		r.Verdict = NoAnswer
	case r.Name == "":
		r.Verdict = Answered
	case next.passes() && (old.passes() || old.Failure != ""):
		r.Verdict = Passes
	case next.passes():
		r.Verdict = Mended
	case old.passes():
		r.Verdict = Broke
	default:
		r.Verdict = Fails
	}
}

// Ran reports whether any agent was asked.
func (r *Report) Ran() bool {
	for _, a := range r.Agents {
		if len(a.Results) > 0 {
			return true
		}
	}
	return false
}

// Failed reports whether a preview could not run, an answer is lacking, or the proposed side fails an eval.
func (r *Report) Failed() bool {
	failed := false
	for _, a := range r.Agents {
		failed = failed || a.Failure != ""
		for _, result := range a.Results {
			failed = failed || !result.Verdict.good()
		}
	}
	return failed
}

// Title sums up the evals in one line.
func (r *Report) Title() string {
	counts, evals, left := map[Verdict]int{}, 0, 0
	for _, a := range r.Agents {
		if evals += len(a.Results); len(a.Results) == 0 {
			left++
		}
		for _, result := range a.Results {
			counts[result.Verdict]++
		}
	}
	if evals == 0 {
		return "Nothing was previewed"
	}
	var parts []string
	for _, v := range []struct {
		Verdict
		word string
	}{{Broke, "broken"}, {Mended, "mended"}, {Fails, "failed"}, {NoAnswer, "with no answer"}, {Passes, "passed"}} {
		if counts[v.Verdict] > 0 {
			parts = append(parts, fmt.Sprint(counts[v.Verdict], " ", v.word))
		}
	}
	title := words.Count(evals, "eval") + ": " + strings.Join(parts, ", ")
	if left > 0 {
		title += "; " + words.Count(left, "agent") + " not previewed"
	}
	return title
}

// Causes lists the raw errors behind the report's failures, for a log.
func (r *Report) Causes() (causes []string) {
	for _, a := range r.Agents {
		causes = append(causes, a.Cause)
		for _, result := range a.Results {
			causes = append(causes, result.Deployed.Cause, result.Proposed.Cause)
		}
	}
	slices.Sort(causes)
	return slices.DeleteFunc(slices.Compact(causes), func(cause string) bool { return cause == "" })
}

// Trouble says in a few words why a report has failed or is empty.
func (r *Report) Trouble() string {
	for _, a := range r.Agents {
		for _, result := range a.Results {
			if result.Verdict == NoAnswer {
				return "a model gave no answer"
			} else if !result.Verdict.good() {
				return "an eval failed"
			}
		}
	}
	return "an agent was not previewed"
}
