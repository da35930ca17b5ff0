package flow

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/clawup/clawup/internal/github"
)

// The labels that, with an agent's name, say for whom clawup opened a pull request, and who tests it.
const (
	AuthorLabel = "agent:"
	TesterLabel = "tester:"
)

// Label cuts a name that is too long for a label. Names are ASCII.
func Label(prefix, agent string) string {
	label := prefix + agent
	return label[:min(len(label), github.MaxLabel)]
}

// TesterMarker starts the description of a pull request that clawup opens. A label would come too late for its first test.
func TesterMarker(agent string) string { return "<!-- clawup:tester " + agent + " -->" }

var testerMarker = regexp.MustCompile(`^<!-- clawup:tester (\S+) -->`)

// MarkedTester undoes TesterMarker. Believe it only on clawup's own pull request.
func MarkedTester(description string) string {
	if found := testerMarker.FindStringSubmatch(description); found != nil {
		return found[1]
	}
	return ""
}

// PullSubject is what the tester's and the resolver's runs on a pull request are about.
func PullSubject(repo string, number int) string {
	return fmt.Sprintf("%s#%d", strings.ToLower(repo), number)
}

// PullOf reverses PullSubject. It is false for any other subject.
func PullOf(subject string) (Pull, bool) {
	repo, written, _ := strings.Cut(subject, "#")
	number, err := strconv.Atoi(written)
	return Pull{Origin: github.Origin{Repo: repo}, Number: number}, err == nil && github.IsRepoName(repo)
}

// TicketSubject starts the subject of an agent's runs on a ticket. The ticket's id follows.
const TicketSubject = "ticket:"

// ResolverRun starts the id of each of the resolver's runs.
const ResolverRun = "resolve-"
