package source

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
)

const mainRef = "refs/heads/main"

// world is a repo on a stand-in, and a cached copy of it.
type world struct {
	testing.TB
	github *fake.Server
	remote *fake.Repo
	dir    string
	cache  *Cache
	repo   *Repo
}

func newWorld(t testing.TB, files fake.Files) *world {
	return newWorldBehind(t, files, func(h http.Handler) http.Handler { return h })
}

func newWorldBehind(t testing.TB, files fake.Files, wrap func(http.Handler) http.Handler) *world {
	server := httptest.NewUnstartedServer(nil)
	w := &world{TB: t, github: fake.New("http://" + server.Listener.Addr().String()), dir: t.TempDir()}
	server.Config.Handler = wrap(w.github)
	server.Start()
	t.Cleanup(server.Close)
	t.Cleanup(w.github.Close)
	w.remote = w.github.NewRepo("acme/fleet", fake.RepoOptions{NotInstalled: true})
	w.remote.Commit("main", "first", files)
	w.restart(CacheOptions{})
	return w
}

// restart stands for a new process on the same disk.
func (w *world) restart(opts CacheOptions) {
	var err error
	w.cache = NewCache(w.dir, opts)
	w.repo, err = w.cache.Repo(w.remote.CloneURL, nil)
	require.NoError(w, err)
}

func (w *world) fetch(refs ...string) map[string]string {
	w.Helper()
	commits, err := w.repo.Fetch(w.Context(), refs...)
	require.NoError(w, err)
	return commits
}

func (w *world) tree(branch string) *Tree {
	w.Helper()
	tree, err := w.repo.Tree(w.fetch(BranchRef(branch))[BranchRef(branch)])
	require.NoError(w, err)
	return tree
}

func (w *world) merge(base, head string) Merged {
	w.Helper()
	commits := w.fetch(BranchRef(base), BranchRef(head))
	merged, err := w.repo.Merge(commits[BranchRef(base)], commits[BranchRef(head)])
	require.NoError(w, err)
	return merged
}

// calls counts the requests that do makes.
func (w *world) calls(do func()) int {
	w.github.ResetCalls()
	do()
	return len(w.github.Calls())
}

// text makes files from pairs of name and content.
func text(pairs ...string) fake.Files {
	files := fake.Files{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = fake.Text(pairs[i+1])
	}
	return files
}

func filesOf(t testing.TB, fsys fs.FS) fake.Files {
	t.Helper()
	files, err := fake.FilesOf(fsys)
	require.NoError(t, err)
	for name, f := range files {
		if f.Mode&fs.ModeSymlink == 0 && f.Mode&0o100 == 0 {
			files[name] = fake.Text(f.Data)
		}
	}
	return files
}

func fleetFiles(identities int) fake.Files {
	files := fake.Files{}
	for i := range identities {
		for f := range 12 {
			name := fmt.Sprintf("identities/agent-%d/%s%d.md", i, strings.Repeat("skills/", f/8), f)
			var body strings.Builder
			for line := range 40 {
				fmt.Fprintf(&body, "Rule %d of %s weighs %d.\n", line, name, (i+1)*(f+7)*(line+13)*7919%10007)
			}
			files[name] = fake.Text(body.String())
		}
	}
	return files
}

func fixedToken(token string) Token {
	return func(context.Context) (string, error) { return token, nil }
}

func packet(text string) string { return fmt.Sprintf("%04x%s\n", len(text)+5, text) }

func (p *pack) count() int { return len(p.ids()) }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
