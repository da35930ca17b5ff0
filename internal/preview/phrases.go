package preview

import (
	"fmt"
	"strings"

	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/words"
)

// What the comment and the terminal both say. A quote parameter marks or escapes what users wrote.

const (
	caveat    = "Each side answered once, with no tools and no memory. Models vary, so a difference can be chance: run it again before you rely on one."
	askedOnce = "Both sides would be sent the same, so only one was asked."
	maxListed = 8
)

var verdictWords = map[Verdict]string{Passes: "passes", Mended: "mended", Broke: "broken", Fails: "fails", NoAnswer: "no answer"}

func tokensOf(t run.Tokens) string {
	if t.Total() == 0 {
		return "no tokens"
	}
	return fmt.Sprintf("%s tokens (%s in, %s out)", words.Exact(t.Total()), words.Exact(t.Total()-t.Output), words.Exact(t.Output))
}

func (a Agent) tokens() (deployed, proposed run.Tokens) {
	for _, r := range a.Results {
		deployed, proposed = deployed.Add(r.Deployed.Tokens), proposed.Add(r.Proposed.Tokens)
	}
	return deployed, proposed
}

// headings names the two sides, with what tells them apart.
func (a Agent) headings(quote func(string) string) (deployed, proposed string) {
	deployed, proposed = "Deployed", fmt.Sprintf("This pull request (%.7s)", a.Proposed.Commit)
	if a.Deployed.WorkingTree {
		deployed += " (from a working tree)"
	} else if a.Deployed.Commit != "" {
		deployed += fmt.Sprintf(" (%.7s)", a.Deployed.Commit)
	}
	if a.Proposed.WorkingTree {
		proposed = "Working tree"
	}
	if a.Deployed.Model != a.Proposed.Model && a.Joins == "" {
		deployed, proposed = deployed+", "+quote(a.Deployed.Model), proposed+", "+quote(a.Proposed.Model)
	}
	return deployed, proposed
}

// remarks are the sentences above an agent's answers.
func (a Agent) remarks(quote func(string) string) (all []string) {
	if a.Joins != "" {
		return append([]string{"It is new on the host " + quote(a.Joins) + ", so there is one side to ask."}, a.Notes...)
	}
	if a.Deployed.Name != a.Name {
		all = append(all, "It is deployed as "+quote(a.Deployed.Name)+".")
	}
	if len(a.Differences) > 0 {
		all = append(all, "The sides differ in "+words.Some(a.Differences, maxListed, quote)+".")
	} else {
		all = append(all, "Nothing that the model is shown here differs from what is deployed.")
	}
	if len(a.UnseenSkills) > 0 {
		how := "give an eval the key " + quote("skill")
		if a.Results[0].Name == "" {
			how = "put " + quote("--skill "+a.UnseenSkills[0]) + " before the question"
		}
		all = append(all, "Changed, but not shown to the model: "+words.Some(a.UnseenSkills, maxListed, quote)+". To try a skill, "+how+".")
	}
	return append(all, a.Notes...)
}

// faults says why an answer fails its eval.
func (a Answer) faults(quote func(string) string) string {
	var parts []string
	if len(a.Missing) > 0 {
		parts = append(parts, "lacks "+words.Some(a.Missing, 3, quote))
	}
	if len(a.Forbidden) > 0 {
		parts = append(parts, "holds the forbidden "+words.Some(a.Forbidden, 3, quote))
	}
	return strings.Join(parts, ", and ")
}
