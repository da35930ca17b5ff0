package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// tip is what the database remembers of a fleet repo, so that no replica has to ask GitHub before it works on an event.
type tip struct {
	github.Origin
	Settings github.Settings `json:"settings"`
	Commit   string          `json:"commit"`
	Work     []string        `json:"work"` // the repos that its manifest names
	Board    dispatch.Board  `json:"board,omitzero"`
	// Broken says that the commit did not load, so that Board is an earlier one's. An outage of a remote identity can be why.
	Broken bool `json:"broken,omitempty"`

	stale bool // a readTip is on its way
}

func (t tip) names(repo string) bool {
	return slices.ContainsFunc(t.Work, func(name string) bool { return strings.EqualFold(name, repo) })
}

func (t tip) hasBoard() bool { return t.Board.System != "" }

// settles reports whether an earlier job has read all that this one would.
func (t tip) settles(job readTip) bool {
	return job.Pushed != "" && job.Pushed == t.Commit && !t.Broken && job.Installation == t.Installation && job.DefaultBranch == t.DefaultBranch
}

// readTip brings a tip up to date, and is the only job that writes one. It is stored with the webhook of each push,
// so from then on every replica can tell that the tip is stale.
type readTip struct {
	github.Origin
	Pushed string `json:"pushed,omitempty"` // the commit
}

// Kind names the job.
func (readTip) Kind() string { return "read_tip" }

// tipPrefix starts no repo's name.
const tipPrefix = "tip "

func tipKey(repo string) string { return tipPrefix + strings.ToLower(repo) }

// works is false for an App that only plans.
func (s *server) works() bool { return s.Controller.Key != nil }

// readTips is for the start, since pushes may have been missed.
func (s *server) readTips(ctx context.Context) error {
	if !s.works() {
		return nil
	}
	var jobs []flow.Job
	for _, repo := range s.Repos {
		jobs = append(jobs, readTip{Origin: github.Origin{Repo: repo}})
	}
	return s.store.Enqueue(ctx, entries(jobs)...)
}

// tips returns one for each repo in CLAWUP_REPOS, in that order. It asks only the database.
func (s *server) tips(ctx context.Context) ([]tip, error) {
	// Asked first: a job that ends from here on has written its tip by the time that is read.
	pending, err := s.store.PendingKeys(ctx, readTip{}.Kind())
	if err != nil {
		return nil, err
	}
	states, err := s.store.Watched(ctx, tipPrefix)
	known := map[string]tip{}
	for _, state := range states {
		var t tip
		if json.Unmarshal([]byte(state), &t) == nil {
			known[tipKey(t.Repo)] = t
		}
	}
	tips := make([]tip, len(s.Repos))
	for i, repo := range s.Repos {
		t, found := known[tipKey(repo)]
		t.Repo, t.stale = cmp.Or(t.Repo, repo), !found || slices.Contains(pending, tipKey(repo))
		tips[i] = t
	}
	return tips, err
}

func (s *server) knownTip(ctx context.Context, repo string) (tip, error) {
	tips, err := s.tips(ctx)
	if i := slices.IndexFunc(tips, func(t tip) bool { return strings.EqualFold(t.Repo, repo) }); i >= 0 {
		return tips[i], err
	}
	return tip{}, cmp.Or(err, errors.New(repo+" is not in CLAWUP_REPOS"))
}

func (s *server) freshTip(ctx context.Context, repo string) (tip, error) {
	t, err := s.knownTip(ctx, repo)
	if err == nil && t.stale {
		return s.askForTip(ctx, t)
	}
	return t, err
}

// currentTip is how the flows find a fleet.
func (s *server) currentTip(ctx context.Context, repo string) (dispatch.Tip, error) {
	t, err := s.freshTip(ctx, repo)
	return s.forFlows(t), err
}

func (s *server) forFlows(t tip) dispatch.Tip {
	return dispatch.Tip{Client: s.app.Client(t.Installation, t.Repo), Settings: t.Settings, Commit: t.Commit}
}

// askForTip reads from GitHub. While no recent manifest can be read, the work repos and the board stay as they were.
func (s *server) askForTip(ctx context.Context, old tip) (tip, error) {
	t := tip{Origin: github.Origin{Repo: old.Repo}}
	gh, err := s.app.ClientFor(ctx, old.Repo)
	if err == nil && old.DefaultBranch == "" {
		t.Settings, t.Commit, err = s.flows.Gitops.FirstTip(ctx, gh, "main")
	} else if err == nil {
		t.Settings, t.Commit, err = flow.DefaultTip(ctx, gh, old.DefaultBranch, func() (github.Settings, error) { return gh.Settings(ctx) })
	}
	if t.DefaultBranch = t.Settings.DefaultBranch; t.DefaultBranch != "" {
		t.Installation = gh.Installation()
	}
	if github.IsNotFound(err) || github.IsEmpty(err) {
		return t, nil
	} else if err != nil {
		return old, err
	}
	var found bool
	var from string
	if t.Work, found, err = s.flows.Gitops.WorkRepos(ctx, gh, t.Commit); !found {
		t.Work = old.Work
	}
	if err == nil {
		t.Board, from, err = s.flows.BoardAt(ctx, s.forFlows(t))
	}
	if t.Broken = from != t.Commit; from == "" {
		t.Board = old.Board
	}
	return t, err
}

// readTip leads to a look at the board, whose settings or files the push may have changed.
func (s *server) readTip(ctx context.Context, job readTip) ([]flow.Job, error) {
	t, err := s.knownTip(ctx, job.Repo)
	if err != nil {
		return nil, err
	}
	switch {
	case t.settles(job): // until this job ends, each event would ask GitHub for itself
	case job.Pushed != "" && len(t.Work) == 0 && !t.hasBoard() && s.namesNoWork(ctx, job):
		t.Origin, t.Commit, t.Broken = job.Origin, job.Pushed, false
	default:
		if t, err = s.askForTip(ctx, t); err != nil {
			return nil, err
		}
	}
	state, err := json.Marshal(t)
	if err == nil {
		err = s.store.UpdateWatch(ctx, tipKey(job.Repo), func(string) (string, error) { return string(state), nil })
	}
	if err != nil {
		return nil, err
	}
	s.learnSigners(ctx, t)
	if !t.hasBoard() {
		return nil, nil
	}
	s.boards.wake()
	return []flow.Job{flow.Route{Origin: t.Origin}}, nil
}

// namesNoWork spares a fleet without work repos and tickets all calls: the apply fetches this commit anyway.
// The order of pushes does not matter, since the one that adds either has a job of its own.
func (s *server) namesNoWork(ctx context.Context, job readTip) bool {
	gh := s.app.Client(job.Installation, job.Repo)
	if names, _, err := s.flows.Gitops.WorkRepos(ctx, gh, job.Pushed); err != nil || len(names) > 0 {
		return false
	}
	board, from, err := s.flows.BoardAt(ctx, dispatch.Tip{Client: gh, Commit: job.Pushed})
	return err == nil && from == job.Pushed && board.System == ""
}
