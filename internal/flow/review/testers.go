package review

import (
	"context"
	"errors"
	"slices"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

func (s *scene) testers() []string { return testersFor(s.fleet.Testers(), s.authors) }

// testersFor leaves out the authors. A login that a tester shares with an agent of another role is taken for that agent's,
// if no tester would be left otherwise: many fleets give all agents one token.
func testersFor(agents []*fleet.Agent, authors []string) []string {
	var all, others []string
	for _, a := range agents {
		if all = append(all, a.Name); !slices.Contains(authors, a.Name) {
			others = append(others, a.Name)
		}
	}
	if len(others) == 0 && slices.ContainsFunc(authors, func(author string) bool { return !slices.Contains(all, author) }) {
		return all
	}
	return others
}

func labelOfTester(agent string) string { return flow.Label(flow.TesterLabel, agent) }

// formerTesters are the agents that the pull request's labels name.
func (s *scene) formerTesters() (names []string) {
	for _, a := range s.fleet.AllAgents() {
		if s.facts.HasLabel(labelOfTester(a.Name)) {
			names = append(names, a.Name)
		}
	}
	return names
}

// pickTester asks no host if there is no choice, and no other than its own if the pull request has had a tester.
func (s *scene) pickTester(ctx context.Context) string {
	all := s.testers()
	if len(all) == 1 {
		return all[0]
	}
	had := slices.DeleteFunc(s.formerTesters(), func(name string) bool { return !slices.Contains(all, name) })
	if marked := flow.MarkedTester(s.facts.Body); len(had) == 0 && s.own && slices.Contains(all, marked) {
		had = []string{marked} // who has its ticket
	}
	rest := slices.DeleteFunc(all, func(name string) bool { return slices.Contains(had, name) })
	for _, names := range [][]string{had, rest} {
		if name := s.runs.LeastBusy(ctx, names, s.pull.Number); name != "" {
			return name
		}
	}
	return slices.Concat(had, rest)[0] // its test says that the host is down
}

// labelTester makes the labels name one tester. A test goes on without a label that GitHub refuses.
func (f *Flow) labelTester(ctx context.Context, s *scene, agent string) (err error) {
	label := labelOfTester(agent)
	if !s.facts.HasLabel(label) {
		err = s.gh.AddLabel(ctx, s.pull.Number, label)
	}
	for _, name := range s.formerTesters() {
		if other := labelOfTester(name); other != label {
			err = errors.Join(err, s.gh.RemoveLabel(ctx, s.pull.Number, other))
		}
	}
	if github.IsRefusal(err) {
		f.Log.Warn("the tester's label could not be set", "pull", s.subject(), "error", err)
		return nil
	}
	return err
}
