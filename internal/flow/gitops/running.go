package gitops

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// How many commits to look back for a fleet that loads. While the tip is broken, that one's agents still run.
const mostBroken = 10

// running is the newest fleet that loads.
type running struct {
	commit string
	tree   fleet.Tree
	tokens controller.Tokens
}

// OpenRunning opens the newest fleet that loads, at or before a tip. For a tip that it has seen, it calls nobody. Close the fleet after use.
func (f *Flow) OpenRunning(ctx context.Context, gh *github.Client, settings github.Settings, tip string) (*controller.Fleet, error) {
	r, err := f.findRunning(ctx, gh, settings, tip)
	if err != nil {
		return nil, err
	}
	return f.open(ctx, f.Controller, gh, r.tree, r.commit)
}

// Logins returns those of the fleet that OpenRunning opens.
func (f *Flow) Logins(ctx context.Context, gh *github.Client, settings github.Settings, tip string) (flow.Logins, error) {
	if f.Controller.Key == nil {
		return flow.Logins{}, nil // it can read no token, and reach no host either
	}
	r, err := f.findRunning(ctx, gh, settings, tip)
	if err != nil {
		return flow.Logins{}, err
	}
	logins := flow.Logins{All: make([]string, len(r.tokens.All)), ByAgent: map[string]string{}, Unread: r.tokens.Unread, OfTip: r.commit == tip}
	var group errgroup.Group
	group.SetLimit(8)
	for i, token := range r.tokens.All {
		group.Go(func() (err error) {
			logins.All[i], err = f.loginOf(ctx, gh, token)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return flow.Logins{}, err
	}
	for agent, token := range r.tokens.ByAgent {
		if login, _ := f.loginOf(ctx, gh, token); login != "" { // all are known by now
			logins.ByAgent[agent] = login
		}
	}
	return logins, nil
}

// LoginsAtTip is Logins for a caller that has not read the repo's settings and tip.
func (f *Flow) LoginsAtTip(ctx context.Context, gh *github.Client) (flow.Logins, error) {
	settings, tip, err := readTip(ctx, gh, "")
	if err != nil {
		return flow.Logins{}, err
	}
	return f.Logins(ctx, gh, settings, tip)
}

func (f *Flow) loginOf(ctx context.Context, gh *github.Client, token string) (string, error) {
	key := sha256.Sum256([]byte(token))
	if login, ok := f.logins.Load(key); ok {
		return login.(string), nil
	}
	// The call outlives the one who made it, since others may wait for it.
	asked := f.askingLogin.DoChan(string(key[:]), func() (any, error) {
		login, err := gh.LoginOf(context.WithoutCancel(ctx), token)
		if login = strings.ToLower(login); err == nil {
			f.logins.Store(key, login)
		}
		return login, err
	})
	select {
	case answer := <-asked:
		return answer.Val.(string), answer.Err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// findRunning returns the tip's errors if no recent commit loads.
func (f *Flow) findRunning(ctx context.Context, gh *github.Client, settings github.Settings, tip string) (*running, error) {
	if known, ok := f.running.Load(repoKey(gh)); ok && known.(*running).commit == tip {
		return known.(*running), nil
	}
	var r *running
	var tipErr error
	found, err := f.newest(ctx, gh, settings, tip, func(commit string, tree fleet.Tree) bool {
		tree.Remotes = &remembered{Resolver: tree.Remotes}
		tokens, err := f.Controller.AgentTokens(ctx, tree)
		if r = (&running{commit, tree, tokens}); commit == tip {
			tipErr = err
		}
		return err == nil
	})
	if err != nil || ctx.Err() != nil {
		return nil, errors.Join(err, ctx.Err())
	} else if !found {
		return nil, tipErr
	}
	if r.commit == tip { // a tip that does not load may only have met an outage
		f.running.Store(repoKey(gh), r)
	}
	return r, nil
}

// WorkRepos returns the names in the newest manifest that can be read, at or before a tip. It calls only Git.
func (f *Flow) WorkRepos(ctx context.Context, gh *github.Client, tip string) (names []string, found bool, err error) {
	found, err = f.newest(ctx, gh, github.Settings{}, tip, func(_ string, tree fleet.Tree) (ok bool) {
		names, ok = fleet.WorkRepos(tree.FS)
		return ok
	})
	return names, found, err
}

// newest offers a commit and then those before it, and reports whether one was taken.
func (f *Flow) newest(ctx context.Context, gh *github.Client, settings github.Settings, commit string, take func(string, fleet.Tree) bool) (bool, error) {
	clone, err := f.Clone(gh)
	if err != nil {
		return false, err
	}
	for range mostBroken {
		tree, err := f.Files(ctx, gh, settings, commit)
		if err != nil || take(commit, tree) {
			return err == nil, err
		}
		parents, err := clone.Parents(commit)
		if err != nil || len(parents) == 0 {
			return false, err
		}
		commit = parents[0]
	}
	return false, nil
}

// remembered fetches each remote identity of a commit once.
type remembered struct {
	fleet.Resolver
	fetched sync.Map // by [2]string{url, version}
}

func (r *remembered) Resolve(ctx context.Context, url, version string) (fs.FS, string, error) {
	type remote struct {
		files  fs.FS
		commit string
	}
	key := [2]string{url, version}
	if known, ok := r.fetched.Load(key); ok {
		return known.(remote).files, known.(remote).commit, nil
	}
	files, commit, err := r.Resolver.Resolve(ctx, url, version)
	if err == nil {
		r.fetched.Store(key, remote{files, commit})
	}
	return files, commit, err
}
