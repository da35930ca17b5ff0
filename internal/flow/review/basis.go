package review

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
)

var tickedBox = regexp.MustCompile(`\[[xX]\]`)

// basisOf names what a commit is judged against: the base branch and the description.
// Ticks, spacing and hidden text change no criterion, and are not worth a model's time.
func basisOf(facts github.PullFacts) string {
	words := strings.Fields(tickedBox.ReplaceAllString(markdown.Visible(facts.Body), "[ ]"))
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, facts.BaseBranch, words)))
}

// outdated reports whether a check run has passed, or may yet pass, on another basis than the pull request has now.
func outdated(check github.Check, facts github.PullFacts) bool {
	basis := flow.ParseTestTag(check.ExternalID).Basis
	return basis != "" && basis != basisOf(facts) && (check.Conclusion == github.Success || testUnderWay(check))
}
