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
func basisOf(facts github.Pull) string {
	words := strings.Fields(tickedBox.ReplaceAllString(markdown.Visible(facts.Body), "[ ]"))
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, facts.BaseBranch, words)))
}

// outdated reports whether a check run has passed, or may yet pass, on another basis than the pull request has now.
func outdated(check github.Check, facts github.Pull) bool {
	basis := flow.ParseTestTag(check.ExternalID).Basis
	return basis != "" && basis != basisOf(facts) && (check.Conclusion == github.Success || testUnderWay(check))
}

// A bot that rewrites the description after each check run would otherwise have one commit tested for ever.
const mostTestsUnasked = 5

// testsUnasked counts a pull request's tests since a writer last asked for one, among a commit's check runs.
func testsUnasked(checks []github.Check, pull int) (count int) {
	for _, check := range checks {
		switch tag := flow.ParseTestTag(check.ExternalID); {
		case tag.Pull != pull:
		case tag.Request != 0:
			return count
		case tag.Agent != "":
			count++
		}
	}
	return count
}
