package ticket

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/tracker"
)

// The bytes of each part of a description. GitHub takes 65,536 characters.
const mostPullText, mostPullOutput = 20 << 10, 8 << 10

// propose opens the branch's pull request, unless an earlier try has.
func (b *building) propose(ctx context.Context, head string, pull *pullText, report run.Report) (queue.Published, error) {
	number, err := b.Pull, error(nil)
	if number == 0 {
		number, err = b.earlierPull(ctx, head)
	}
	if err == nil && number == 0 {
		number, err = b.gh.OpenPull(ctx, github.Opening{
			Branch: b.Branch, Base: b.repo.DefaultBranch, Draft: b.Draft, Title: b.title(pull), Body: b.describe(pull, report, b.pickTester(ctx)),
		})
	}
	if err != nil {
		return queue.Published{}, err
	}
	facts, err := b.gh.Pull(ctx, number)
	if label := flow.Label(flow.AuthorLabel, b.agent.Name); err == nil && b.Pull == 0 && !facts.HasLabel(label) {
		err = b.gh.AddLabel(ctx, number, label)
	}
	published := queue.Published{Pull: number, URL: facts.URL}
	for _, name := range b.testers() {
		if facts.HasLabel(flow.Label(flow.TesterLabel, name)) || published.Tester == "" && name == flow.MarkedTester(facts.Body) {
			published.Tester = name
		}
	}
	return published, err
}

// earlierPull returns the pull request that brings head to the default branch, or zero. A person may have made another of the branch.
func (b *building) earlierPull(ctx context.Context, head string) (int, error) {
	number, err := b.gh.PullOfBranch(ctx, b.Branch)
	if err != nil || number == 0 {
		return 0, err
	}
	pull, err := b.gh.Pull(ctx, number)
	if err != nil || pull.BaseBranch != b.repo.DefaultBranch || !pull.Open && pull.Head != head {
		return 0, err
	}
	return number, nil
}

func (b *building) testers() (names []string) {
	for _, a := range b.fleet.Files.Testers() {
		if a.Name != b.agent.Name {
			names = append(names, a.Name)
		}
	}
	return names
}

func (b *building) pickTester(ctx context.Context) string {
	names := b.testers()
	if len(names) > 1 {
		if name := b.runs.LeastBusy(ctx, names, int(b.item.Added.UnixMilli()%(1<<20))); name != "" {
			return name
		}
	}
	return append(names, "")[0]
}

var (
	// A title becomes a commit's message, in which GitHub obeys "Fixes #1" and "[skip ci]".
	issueInTitle = regexp.MustCompile(`(?i)(#|gh-|/issues/|/pull/)(\d)`)
	inertTitle   = strings.NewReplacer("[", "(", "]", ")", "@", "@\u200b")
	ticketKey    = regexp.MustCompile(`\b(\w+)-(\d+)\b`)
	// So does a description in a squash, where code is text like any other. Linear obeys the same words, and some more.
	closingWords = regexp.MustCompile(`(?i)\b(?:clos|fix|resolv|complet|implement)(?:e|es|ed|ing|s)?\W{1,4}[\w./:-]*[#/-]\d`)
)

func (b *building) title(pull *pullText) string {
	if b.Pull != 0 {
		return strings.TrimSpace(cmp.Or(b.open.Title, b.key()))
	} else if pull == nil {
		pull = &pullText{Title: "work in progress"}
	}
	title := markdown.Cut(markdown.Line(strings.TrimSpace(pull.Title)), 140)
	if key, rest, found := strings.Cut(title, ":"); found && tracker.Has([]string{b.item.Key, b.key()}, key) {
		title = strings.TrimSpace(rest)
	}
	// Linear ties a pull request to each ticket in its title, and a merge closes them all.
	title = ticketKey.ReplaceAllStringFunc(title, func(key string) string {
		if team, number, _ := strings.Cut(key, "-"); strings.HasPrefix(strings.ToLower(b.item.Key), strings.ToLower(team)+"-") {
			return team + " " + number
		}
		return key
	})
	return inertTitle.Replace(issueInTitle.ReplaceAllString(b.key()+": "+title, "$1 $2"))
}

// closingNothing breaks each word by which a merge would close an issue.
func closingNothing(text string) string {
	return closingWords.ReplaceAllStringFunc(text, func(words string) string { return words[:1] + "\u200b" + words[1:] })
}

// key names the ticket so that it cannot be taken for one of the work repo's issues.
func (b *building) key() string {
	if number, isIssue := strings.CutPrefix(b.item.Key, "#"); isIssue {
		return "Issue " + number
	}
	return markdown.Cut(markdown.Line(b.item.Key), 50)
}

// showsTicket reports whether the pull request may have the ticket's text. Even its address can hold its title.
func (b *building) showsTicket() bool { return b.repo.Private || b.hasIssuesIn(b.Repo) }

// closesTicket reports whether a merge is to close an issue of this repo, which the tester then reads itself.
func (b *building) closesTicket() bool {
	return b.hasIssuesIn(b.Repo) && tracker.Has([]string{"done", "closed", string(tracker.Completed)}, b.rules.Done)
}

func (b *building) describe(pull *pullText, report run.Report, tester string) string {
	var parts []string
	if tester != "" {
		parts = append(parts, flow.TesterMarker(tester))
	}
	if b.Draft {
		parts = append(parts, b.summarise(report)...)
	}
	parts = append(parts, closingNothing(markdown.Safe(pull.Description, mostPullText)))
	switch ticket := asSeen(b.thread.Ticket); { // Safe would show the tester what was hidden
	case b.closesTicket():
		parts = append(parts, "Closes "+ticket.Key)
	case b.showsTicket():
		name := markdown.Text(b.key() + ": " + closingNothing(markdown.Cut(b.job.Clean(ticket.Title), 200)))
		if strings.HasPrefix(ticket.URL, "http") && !strings.ContainsAny(ticket.URL, "<> \n") {
			name = fmt.Sprintf("[%s](<%s>)", name, ticket.URL)
		}
		parts = append(parts, "## The ticket", name, closingNothing(markdown.Safe(b.job.Clean(ticket.Description), mostPullText)))
	default:
		parts = append(parts, "Ticket: "+markdown.Code(b.key()))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n") + "\n"
}

// summarise keeps the checks' output out of a public repo, as a review does.
func (b *building) summarise(report run.Report) []string {
	parts := []string{fmt.Sprintf("**The checks still fail after attempt %d.** Mend this and mark it as ready for review, or close it.", b.Failures+1)}
	failures := failuresIn(report, mostPullOutput)
	for _, f := range failures[:min(len(failures), 20)] {
		parts = append(parts, fmt.Sprintf("%s: %s", markdown.Code(markdown.Cut(f.Command, 200)), f.Status))
		if b.repo.Private && f.Output != "" {
			parts = append(parts, markdown.Fence("", closingNothing(f.Output)))
		}
	}
	return parts
}
