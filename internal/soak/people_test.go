//go:build e2e && linux

package soak_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow/gitops"
)

const mostOpen = 4

// people work on the fleet's repo. They never ask for a failed apply to be tried again.
type people struct {
	*storm
	opened, merged int
	reviews        []review
	commands       map[*fakegithub.Pull]int
}

// review is an open pull request that edits one agent.
type review struct {
	*fakegithub.Pull
	agent *agent
}

// act opens one pull request, which is most often merged at once, and may turn to an older one.
func (p *people) act() {
	if len(p.reviews) > 0 && p.random.IntN(3) == 0 {
		p.revisit(p.random.IntN(len(p.reviews)))
	}
	a := pick(p.random, p.roster.active()...)
	if len(p.reviews) < mostOpen && !a.inReview && p.random.IntN(5) == 0 {
		a.inReview = true
		p.reviews = append(p.reviews, review{p.open("Propose an edit of "+a.name(), fakegithub.Files{a.path("USER.md"): p.roster.prose()}), a})
		return
	}
	p.merge(p.open(p.roster.change()))
}

func (p *people) open(title string, files fakegithub.Files) *fakegithub.Pull {
	p.opened++
	branch := fmt.Sprint("change-", p.opened)
	p.repo.Commit(branch, title, files)
	pull := p.repo.OpenPull(fakegithub.PullOptions{Head: branch, Title: title})
	p.post.carry()
	return pull
}

func (p *people) merge(pull *fakegithub.Pull) {
	commit, err := pick(p.random, pull.Merge, pull.Squash)()
	require.NoError(p, err)
	p.Logf("#%d is %.7s: %s", pull.Number, commit, pull.Options().Title)
	p.repo.DeleteBranch(pull.Options().Head)
	p.merged++
}

func (p *people) revisit(i int) {
	r := p.reviews[i]
	switch pick(p.random, "push", "push", "command", "command", "merge", "close") {
	case "push":
		pick(p.random, p.repo.Commit, p.repo.Amend)(r.Options().Head, "Think again", fakegithub.Files{r.agent.path("USER.md"): p.roster.prose()})
		return
	case "command":
		r.Comment(fakegithub.Maintainer, "/clawup "+pick(p.random, "help", "plan", "status", "logs "+r.agent.name(), "restart "+r.agent.name()))
		p.commands[r.Pull]++
		return
	case "merge":
		p.merge(r.Pull)
	case "close":
		r.Close()
	}
	r.agent.inReview, p.reviews = false, slices.Delete(p.reviews, i, i+1)
}

// mend does nothing unless the manifest is broken.
func (p *people) mend() {
	if p.roster.broken {
		p.roster.broken = false
		p.merge(p.open("Mend the manifest", p.roster.settings()))
	}
}

// retireMost removes most of the fleet, confirms that, and has the agents come back.
func (p *people) retireMost() {
	p.mend()
	leaving := p.roster.those(func(a *agent) bool { return !a.retired && !a.inReview && a != p.roster.active()[0] })
	retire := func(title string, retired bool) {
		for _, a := range leaving {
			a.retired = retired
		}
		p.merge(p.open(title, p.roster.settings()))
	}
	p.post.loses = false // or each step could wait five minutes
	retire("Remove most of the fleet", true)
	p.rest()
	if check := p.lastCheck(p.repo.Tip("main"), gitops.ApplyCheck); strings.Contains(check.Summary, "This apply would retire") {
		p.repo.Rerequest(check.ID)
	}
	p.lull(p.fleetFaults, p.memoryFaults)
	p.post.loses = true
	retire("Bring the fleet back", false)
}
