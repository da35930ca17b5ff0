package review

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/run"
)

// scene is a pull request and its fleet, as they are when a job begins.
type scene struct {
	gh    *github.Client
	pull  flow.Pull
	facts github.Pull

	fleet  *fleet.Fleet
	runs   *run.Runner
	work   fleet.WorkRepo
	logins map[string]string // by agent, in lower case

	// authors are the agents that may have written the pull request, by name: several if they share a login.
	authors []string
	// trusted says that the branch is in the repo itself, and that the author may write to it.
	trusted bool
	own     bool // clawup opened it

	fleetSide errgroup.Group
	opened    *controller.Fleet
	isWork    bool
}

// look reads the scene with two calls in a row. The functions in beside run side by side with the second: they have the facts,
// and after awaitFleet all but authors, trusted and own.
// The scene is nil if the repo is not one of the fleet's work repos. Close it either way.
func (f *Flow) look(ctx context.Context, gh *github.Client, pull flow.Pull, beside ...func(*scene) error) (*scene, error) {
	s := &scene{gh: gh, pull: pull}
	var pullSide errgroup.Group
	s.fleetSide.Go(func() (err error) {
		if s.opened, err = f.Open(ctx, pull.Fleet); err == nil {
			s.fleet, s.runs = s.opened.Files, s.opened.Runs()
			s.work, s.isWork = s.fleet.Work.Repo(gh.Repo())
		}
		return err
	})
	s.fleetSide.Go(func() (err error) {
		s.logins, err = f.Logins(ctx, pull.Fleet)
		return err
	})
	pullSide.Go(func() (err error) {
		if s.facts, err = gh.Pull(ctx, pull.Number); err != nil {
			return err
		}
		for _, read := range beside {
			pullSide.Go(func() error { return read(s) })
		}
		if !s.facts.Fork {
			s.own, s.trusted, err = s.accessOf(ctx, s.facts.Author)
		}
		return err
	})
	pullErr := pullSide.Wait()
	works, err := s.awaitFleet()
	if works {
		if err = pullErr; err == nil {
			s.authors = authorsOf(s.facts, s.own, s.logins)
			return s, nil
		}
	}
	s.close()
	return nil, err
}

// awaitFleet reports whether the fleet could be read, and works on the repo.
func (s *scene) awaitFleet() (bool, error) {
	err := s.fleetSide.Wait()
	return err == nil && s.isWork, err
}

const fleetIsInvalid = "the fleet's files have errors. `clawup validate` lists them."

// isInvalid reports whether look failed for that reason, which no retry mends.
func isInvalid(err error) bool {
	invalid := controller.IsInvalid(err)
	return invalid
}

// accessOf reports whether a login is clawup's own, and whether it is that or may write to the repo.
func (s *scene) accessOf(ctx context.Context, login string) (own, writes bool, _ error) {
	self, err := s.gh.Login(ctx)
	if own = strings.EqualFold(self, login); err != nil || own || login == "" {
		return own, own, err
	}
	writes, err = s.gh.CanWrite(ctx, login)
	return false, writes, err
}

// authorsOf believes a label only on clawup's own pull request: on another, anyone who may label could make it an agent's.
func authorsOf(facts github.Pull, own bool, logins map[string]string) (agents []string) {
	for agent, login := range logins {
		if login != "" && strings.EqualFold(login, facts.Author) {
			agents = append(agents, agent)
		}
	}
	if own {
		agents = append(agents, labelled(facts, flow.AuthorLabel)...)
	}
	slices.Sort(agents)
	return slices.Compact(agents)
}

// labelled returns, in lower case, what follows a prefix in the pull request's labels.
func labelled(facts github.Pull, prefix string) (names []string) {
	for _, label := range facts.Labels {
		if name, ok := strings.CutPrefix(strings.ToLower(label), prefix); ok {
			names = append(names, name)
		}
	}
	return names
}

func (s *scene) close() {
	if s != nil && s.opened != nil {
		s.opened.Close()
	}
}

// ready reports whether the pull request is open and no draft.
func (s *scene) ready() bool { return s.facts.Open && !s.facts.Draft }

// admits reports whether the head may reach an agent. One that is not trusted needs a writer who asked for that very commit.
func (s *scene) admits(asked flow.Request) bool { return s.trusted || asked.Commit == s.facts.Head }

// isAgent reports whether one of the fleet's agents acts under a login.
func (s *scene) isAgent(login string) bool {
	return len(authorsOf(github.Pull{Author: login}, false, s.logins)) > 0
}

// subject is what the runs of both flows are about. A run's id starts with its job's kind and a hyphen.
func (s *scene) subject() string {
	return flow.PullSubject(s.gh.Repo(), s.pull.Number)
}

// repo is the base repo, which also has the commits of a fork's pull request.
func (s *scene) repo() run.Repo {
	return run.Repo{URL: s.gh.CloneURL(s.gh.Repo()), Token: s.gh.Token}
}

// spec is that of an agent's run at the head.
func (s *scene) spec(agent, id string) run.Spec {
	return run.Spec{Agent: agent, Subject: s.subject(), ID: id, Repo: s.repo(), Head: s.facts.Head, Base: s.facts.BaseTip}
}

// checks are the repo's, for the run's head.
func (s *scene) checks() run.Checks {
	return run.Checks{Setup: s.work.Setup, Checks: s.work.Checks, Untrusted: !s.trusted}
}
