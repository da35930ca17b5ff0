package gitops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/source"
	"github.com/clawup/clawup/internal/words"
)

// Listing the readers of two repos takes many calls in a large organisation, and a push plans many pull requests at once.
const readersFreshFor = time.Minute

// remotes fetches the remote identities of one plan or apply.
// A plan shows an identity's files and a deploy hands them to agents, so whoever can read the fleet repo gets to see them.
type remotes struct {
	flow      *Flow
	gh        *github.Client
	settings  github.Settings
	anonymous *source.Resolver
	withToken sync.Map // by repo: a *source.Resolver whose token reads that repo alone
	outages   sync.Map // by URL: the error
}

func (f *Flow) remotes(gh *github.Client, settings github.Settings) *remotes {
	return &remotes{flow: f, gh: gh, settings: settings, anonymous: f.resolver(gh, nil)}
}

func (f *Flow) resolver(gh *github.Client, token source.Token) *source.Resolver {
	return f.cache.Resolver(source.ResolverOptions{FleetURL: gh.CloneURL(gh.Repo()), Token: token, HTTPSOnly: true})
}

func (r *remotes) Resolve(ctx context.Context, url, version string) (fs.FS, string, error) {
	files, commit, err := r.resolve(ctx, url, version)
	r.noteOutage(url, err)
	return files, commit, err
}

func (r *remotes) noteOutage(url string, err error) {
	if mayPass(err) {
		r.outages.Store(url, err)
	}
}

// cutOff returns an outage that has kept one of a tree's identities from being fetched. Its problems would blame the manifest for that.
// One at a source that the tree lacks does not count, or no change could take a dead source out of the fleet.
func (r *remotes) cutOff(tree fs.FS) error {
	named := sync.OnceValue(func() []fleet.Remote { return fleet.Remotes(fleet.Tree{FS: tree, Remotes: r}) })
	for url, err := range r.outages.Range {
		if slices.ContainsFunc(named(), func(remote fleet.Remote) bool { return remote.URL == url }) {
			return err.(error)
		}
	}
	return nil
}

func (r *remotes) resolve(ctx context.Context, url, version string) (fs.FS, string, error) {
	files, commit, denied := r.anonymous.Resolve(ctx, url, version)
	repo, here := r.gh.RepoAt(url)
	if !errors.Is(denied, source.ErrDenied) || !here {
		return files, commit, denied
	}
	// Whether a private repo exists is not for the public either, so every case gets the same answer.
	if !r.settings.Private && repo != repoKey(r.gh) {
		return nil, "", fmt.Errorf("%w; a public fleet repo can use only public identities, since its plans would show them", denied)
	}
	reader := r.gh.Reader(repo)
	if err := r.mayShare(ctx, reader); err != nil {
		return nil, "", err
	}
	resolver, _ := r.withToken.LoadOrStore(repo, r.flow.resolver(r.gh, reader.Token))
	return resolver.(*source.Resolver).Resolve(ctx, url, version)
}

// mayShare returns nil if everyone who can read the fleet repo can read the other one too.
func (r *remotes) mayShare(ctx context.Context, other *github.Client) error {
	if repoKey(other) == repoKey(r.gh) {
		return nil
	}
	pair := [2]string{repoKey(r.gh), repoKey(other)}
	if until, ok := r.flow.shareable.Load(pair); ok && time.Now().Before(until.(time.Time)) {
		return nil
	}
	if err := r.compareReaders(ctx, other); err != nil {
		return err
	}
	r.flow.shareable.Store(pair, time.Now().Add(readersFreshFor))
	return nil
}

func (r *remotes) compareReaders(ctx context.Context, other *github.Client) error {
	theirs, err := other.Settings(ctx)
	switch {
	case github.IsNotFound(err) && r.flow.InWorkflow:
		return fmt.Errorf("%s does not exist, or is private and out of the workflow's reach: "+
			"copy the identity into this repo, or give the Action the token of an App that can read both", other.Repo())
	case github.IsNotFound(err):
		return fmt.Errorf("%s does not exist, or is private and out of clawup's reach: install the App on it", other.Repo())
	case err != nil:
		return err
	case !theirs.Private:
		return nil // a server in private mode wants a token even for these
	case r.settings.Internal && !theirs.Internal:
		return fmt.Errorf("%s is private, and this repo's plans would show it to the whole enterprise: make it internal", other.Repo())
	}
	ours, err := r.gh.Readers(ctx, r.settings.InOrg)
	if github.IsNotFound(err) {
		return fmt.Errorf("%s is private, and clawup cannot tell who may read it: give the App read access to the organisation's members", other.Repo())
	} else if err != nil {
		return err
	}
	allowed, err := other.Readers(ctx, theirs.InOrg)
	if err != nil {
		return err
	}
	for login := range allowed {
		delete(ours, login)
	}
	if len(ours) > 0 {
		return fmt.Errorf("%s is private, and plans would show it to %s of this repo who cannot read it: "+
			"give them read access there, or copy the identity into this repo", other.Repo(), words.Count(len(ours), "reader"))
	}
	return nil
}
