package source

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
)

func (w *world) resolve(version string) (string, error) {
	_, commit, err := w.cache.Resolver(ResolverOptions{}).Resolve(w.Context(), w.remote.CloneURL, version)
	return commit, err
}

func TestResolve_EachKindOfVersion(t *testing.T) {
	w := newWorld(t, nil)
	old := w.remote.Commit("main", "old", text("a", "old"))
	w.remote.Tag("light", old)
	w.remote.AnnotatedTag("v1.0", old)
	tip := w.remote.Commit("main", "tip", text("a", "tip"))
	side := w.remote.Commit("team/side", "side", text("a", "side"))
	w.remote.ForcePush("light", side)
	w.remote.ForcePush("cafe", side)
	content := map[string]string{old: "old", tip: "tip", side: "side"}

	for version, want := range map[string]string{
		"": tip, "main": tip, "team/side": side, "light": old, "refs/heads/light": side, "v1.0": old, "cafe": side, old: old, side[:7]: side,
	} {
		files, commit, err := NewCache(t.TempDir(), CacheOptions{}).Resolver(ResolverOptions{}).Resolve(t.Context(), w.remote.CloneURL, version)
		require.NoError(t, err, version)
		assert.Equal(t, want, commit, version)
		assert.Equal(t, text("a", content[want]), filesOf(t, files), version)
	}
	for _, version := range []string{"v1", "team", "a b", "../x", "abcdef0", strings.Repeat("a", 40)} {
		_, err := w.resolve(version)
		assert.ErrorIs(t, err, ErrUnknownRevision, version)
		assert.ErrorContains(t, err, version)
	}
}

func TestResolve_FetchesOnceForAllCallers(t *testing.T) {
	w := newWorld(t, text("a", "1"))
	resolver, first := w.cache.Resolver(ResolverOptions{}), w.remote.Tip("main")
	resolve := func() {
		_, commit, err := resolver.Resolve(t.Context(), w.remote.CloneURL, "main")
		assert.NoError(t, err)
		assert.Equal(t, first, commit)
	}
	assert.Equal(t, 2, w.calls(func() {
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(resolve)
		}
		callers.Wait()
		w.remote.Commit("main", "edit", text("a", "2"))
		resolve()
	}))

	commit, err := w.resolve("main")
	require.NoError(t, err)
	assert.Equal(t, w.remote.Tip("main"), commit, "a new resolver sees the push")
}

func TestResolve_ACallerThatGivesUpFailsNoOther(t *testing.T) {
	w := newWorld(t, nil)
	resolver := w.cache.Resolver(ResolverOptions{})
	stall := w.github.Inject(fake.Fault{Times: 1, Stall: true})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-stall.Hit()
		cancel()
	}()
	_, _, err := resolver.Resolve(ctx, w.remote.CloneURL, "")
	require.ErrorIs(t, err, context.Canceled)
	_, _, err = resolver.Resolve(t.Context(), w.remote.CloneURL, "")
	assert.NoError(t, err)
}

func TestResolve_OnlyAFullCommitIsServedWhileTheRemoteIsDown(t *testing.T) {
	w := newWorld(t, text("a", "1"))
	w.remote.Tag("v1", "main")
	commit, err := w.resolve("v1")
	require.NoError(t, err)
	w.restart(CacheOptions{})
	w.github.Inject(fake.Fault{Status: http.StatusInternalServerError})

	assert.Zero(t, w.calls(func() { _, err = w.resolve(commit) }))
	assert.NoError(t, err)
	for _, version := range []string{"", "main", "v1", commit[:10]} {
		_, err := w.resolve(version)
		assert.ErrorContains(t, err, "500", version)
	}
}

func TestResolve_RefusesURLsBeforeAnyCall(t *testing.T) {
	cache := NewCache(t.TempDir(), CacheOptions{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		t.Errorf("called %s", r.URL)
		return nil, http.ErrNotSupported
	})})
	for _, url := range []string{
		"file:///srv/repo", "/srv/repo", "../repo", "repo", "host.test:repo", "git://host.test/repo", "ext::sh -c id", "https:///repo",
		"https://host.test", "https://host.test/repo?token=hunter22", "https://me:hunter22/@host.test/repo", "git@host.test:--help",
	} {
		_, _, err := cache.Resolver(ResolverOptions{}).Resolve(t.Context(), url, "")
		assert.ErrorIs(t, err, errBadURL, url)
	}
	app := cache.Resolver(ResolverOptions{FleetURL: "http://ghes.test:8080/acme/fleet", HTTPSOnly: true})
	for _, url := range []string{"http://ghes.test/a/b", "http://other.test:8080/a/b", "ssh://git@ghes.test/a/b", "git@ghes.test:a/b"} {
		_, _, err := app.Resolve(t.Context(), url, "")
		assert.ErrorContains(t, err, "use an https URL", url)
	}
}

func TestResolve_PrivateIdentityStaysWithTheFleetThatCanReadIt(t *testing.T) {
	w := newWorld(t, nil)
	private := w.github.NewRepo("acme/identities", fake.RepoOptions{Private: true})
	commit := private.Commit("main", "first", text("a", "1"))
	resolve := func(fleet, token string) error {
		opts := ResolverOptions{FleetURL: w.github.URL + "/" + fleet, Token: fixedToken(token), HTTPSOnly: true}
		_, _, err := w.cache.Resolver(opts).Resolve(t.Context(), private.CloneURL, commit)
		return err
	}
	require.NoError(t, resolve("acme/fleet", private.PersonalToken("insider", fake.Read)))
	assert.ErrorIs(t, resolve("other/fleet", w.remote.PersonalToken("outsider", fake.Read)), ErrDenied)
}

func redirectTo(target string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, target+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	})
}

func TestResolve_SendsTheTokenOnlyToItsOrigin(t *testing.T) {
	w := newWorld(t, text("a", "1"))
	home := httptest.NewServer(redirectTo(w.github.URL))
	defer home.Close()
	resolver := w.cache.Resolver(ResolverOptions{FleetURL: home.URL + "/acme/fleet", Token: fixedToken("hunter22")})

	for _, url := range []string{w.remote.CloneURL, home.URL + "/acme/fleet.git"} {
		_, commit, err := resolver.Resolve(t.Context(), url, "")
		require.NoError(t, err)
		assert.Equal(t, w.remote.Tip("main"), commit)
	}
	require.NotEmpty(t, w.github.Calls())
	for _, call := range w.github.Calls() {
		assert.Empty(t, call.Token)
	}
}

func TestResolve_RefusesRedirectsThatItWouldNotFetch(t *testing.T) {
	w := newWorld(t, nil)
	plain, secure := httptest.NewServer(redirectTo(w.github.URL)), httptest.NewTLSServer(redirectTo(w.github.URL))
	defer plain.Close()
	defer secure.Close()
	cache := NewCache(t.TempDir(), CacheOptions{Transport: secure.Client().Transport})

	_, _, err := cache.Resolver(ResolverOptions{}).Resolve(t.Context(), secure.URL+"/acme/fleet", "")
	assert.ErrorContains(t, err, `from "https" to "http"`)
	_, _, err = cache.Resolver(ResolverOptions{FleetURL: plain.URL + "/a/b", HTTPSOnly: true}).Resolve(t.Context(), plain.URL+"/acme/fleet", "")
	assert.ErrorContains(t, err, "use an https URL")
	assert.Empty(t, w.github.Calls())
}
