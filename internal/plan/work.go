package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/words"
)

// WorkChange is a change to what the agents work on, or to what runs on their hosts for it. It deploys nothing.
type WorkChange struct {
	Setting string   `json:"setting"`         // the manifest's key
	Repo    string   `json:"repo,omitempty"`  // empty if it holds for all
	Agent   string   `json:"agent,omitempty"` // likewise
	Before  []string `json:"before"`
	After   []string `json:"after"`
}

// Notable reports whether a reviewer has anything to see.
func (p *Plan) Notable() bool {
	return p.Failed() || len(p.Changes)+len(p.Work) > 0 || p.Budget.changed || p.Key != ""
}

// compareWork needs two manifests, since no release holds these settings.
func (p *Plan) compareWork(base, head *fleet.Fleet) {
	redactor := secret.NewRedactor(slices.Concat(base.Sensitive, head.Sensitive)...)
	redacted := func(values []string) []string {
		clean := make([]string, len(values))
		for i, value := range values {
			clean[i] = redactor.Redact(value)
		}
		return clean
	}
	add := func(c WorkChange, before, after []string) {
		if !slices.Equal(before, after) {
			c.Before, c.After = redacted(before), redacted(after)
			p.Work = append(p.Work, c)
		}
	}
	one := func(c WorkChange, before, after string) { add(c, []string{before}, []string{after}) }

	was, is := &base.Work, &head.Work
	for _, repo := range is.Repos {
		old, known := was.Repo(repo.Name)
		if !known {
			add(WorkChange{Setting: "repos", Repo: repo.Name}, nil, []string{repo.Name})
		}
		add(WorkChange{Setting: "setup", Repo: repo.Name}, old.Setup, repo.Setup)
		add(WorkChange{Setting: "checks", Repo: repo.Name}, old.Checks, repo.Checks)
	}
	for _, repo := range was.Repos {
		if _, stays := is.Repo(repo.Name); !stays {
			add(WorkChange{Setting: "repos", Repo: repo.Name}, []string{repo.Name}, nil)
		}
	}
	one(WorkChange{Setting: "approve"}, strconv.FormatBool(was.Approve), strconv.FormatBool(is.Approve))
	add(WorkChange{Setting: "reviewBots"}, was.ReviewBots, is.ReviewBots)
	one(WorkChange{Setting: "rounds"}, strconv.Itoa(was.Rounds), strconv.Itoa(is.Rounds))
	one(WorkChange{Setting: "checksTimeout"}, span(was.ChecksTimeout), span(is.ChecksTimeout))
	one(WorkChange{Setting: "turnTimeout"}, span(was.TurnTimeout), span(is.TurnTimeout))
	one(WorkChange{Setting: "buildTimeout"}, span(was.BuildTimeout), span(is.BuildTimeout))

	limits := map[string]int{}
	for _, a := range base.AllAgents() {
		limits[a.Name] = a.MaxRuns
	}
	for _, a := range head.AllAgents() {
		if old := cmp.Or(limits[a.Name], limits[a.RenamedFrom], fleet.DefaultMaxRuns); old != a.MaxRuns {
			one(WorkChange{Setting: "maxRuns", Agent: a.Name}, strconv.Itoa(old), strconv.Itoa(a.MaxRuns))
		}
	}
	compareTasks(base, head, add)
}

// span writes 20m for 20m0s.
func span(d time.Duration) string {
	text := d.String()
	if d%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// commands reports whether the values are scripts, which a reviewer must see whole and line by line.
func (c WorkChange) commands() bool { return c.Setting == "setup" || c.Setting == "checks" }

// describe tells the change in one line, with each name through the given func.
func (c WorkChange) describe(name func(string) string) string {
	list := func(values []string) string { return cmp.Or(words.Some(values, len(values), name), "none") }
	switch {
	case c.Setting == "repos" && len(c.After) > 0:
		return fmt.Sprintf("agents now read %s, review its pull requests and push fixes to their branches", name(c.Repo))
	case c.Setting == "repos":
		return "agents no longer work on " + name(c.Repo)
	case c.commands() && len(c.After) == 0:
		return fmt.Sprintf("%s has no %s any more", name(c.Repo), c.Setting)
	case c.commands():
		return fmt.Sprintf("hosts run new %s commands for %s", strings.TrimSuffix(c.Setting, "s"), name(c.Repo))
	case c.Setting == "approve" && c.After[0] == "true":
		return "a tester's pass now counts as an approval on GitHub, except in the fleet repo"
	case c.Setting == "approve":
		return "a tester's pass no longer counts as an approval on GitHub"
	case c.Setting == "reviewBots":
		return fmt.Sprintf("bots that may start the resolver: %s → %s", list(c.Before), list(c.After))
	case c.Setting == systemSetting && len(c.After) == 0:
		return "agents take no more tickets from " + systemName(c.Before[0])
	case c.Setting == systemSetting:
		return "tickets now come from " + systemName(c.After[0]) + ", so whoever can write there can start an agent"
	case c.Agent != "":
		return fmt.Sprintf("%s of %s: %s → %s", c.Setting, name(c.Agent), list(c.Before), list(c.After))
	}
	return fmt.Sprintf("%s: %s → %s", c.Setting, list(c.Before), list(c.After))
}

// script is the commands that go and those that come, as the lines of a diff. It is empty for any other setting.
func (c WorkChange) script() (lines []string) {
	if !c.commands() {
		return nil
	}
	for i, side := range [][]string{c.Before, c.After} {
		for _, command := range side {
			for line := range strings.SplitSeq(command, "\n") {
				lines = append(lines, "-+"[i:i+1]+" "+line)
			}
		}
	}
	return lines
}
