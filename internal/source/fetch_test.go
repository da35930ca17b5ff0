package source

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
)

func isDownload(c fake.Call) bool { return strings.Contains(c.Body, "want ") }

func (w *world) packFiles(ext string) []string {
	names, err := filepath.Glob(filepath.Join(w.repo.store.dir, "objects/pack/*"+ext))
	require.NoError(w, err)
	return names
}

func TestFetch_TakesTwoCallsForNewsAndOneForNoneOnOneConnection(t *testing.T) {
	var peers sync.Map
	w := newWorldBehind(t, fleetFiles(5), func(h http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			peers.Store(r.RemoteAddr, true)
			h.ServeHTTP(w, r)
		})
	})
	assert.Equal(t, 2, w.calls(func() { w.fetch(mainRef) }))
	assert.Equal(t, 1, w.calls(func() { w.fetch(mainRef) }))

	base, head := w.remote.Tip("main"), w.remote.Commit("feature", "edit", text("new", "1"))
	w.remote.OpenPull(fake.PullOptions{Head: "feature"})
	w.remote.ForcePush("main-too", head)
	var commits map[string]string
	assert.Equal(t, 2, w.calls(func() { commits = w.fetch(mainRef, PullHeadRef(1), PullMergeRef(1), PullHeadRef(2)) }))
	merge := w.remote.Tip(PullMergeRef(1))
	assert.Equal(t, map[string]string{mainRef: base, PullHeadRef(1): head, PullMergeRef(1): merge}, commits)
	parents, err := w.repo.Parents(merge)
	require.NoError(t, err)
	assert.Equal(t, []string{base, head}, parents)
	assert.EqualValues(t, 4, w.repo.store.state.Load().packs[1].count(), "two commits, a tree and a file")

	connections := 0
	for range peers.Range {
		connections++
	}
	assert.Equal(t, 1, connections)

	w.restart(CacheOptions{})
	assert.Equal(t, 1, w.calls(func() { w.fetch(mainRef) }))
}

func TestFetch_PeelsATag(t *testing.T) {
	w := newWorld(t, text("a", "1"))
	w.remote.AnnotatedTag("v1", "main")
	assert.Equal(t, w.remote.Tip("main"), w.fetch("refs/tags/v1")["refs/tags/v1"])
}

func TestFetch_SaysWhenAURLIsAWebPage(t *testing.T) {
	w := newWorldBehind(t, nil, func(http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") })
	})
	_, err := w.repo.Fetch(t.Context(), mainRef)
	assert.ErrorContains(t, err, "does not speak Git")
}

func TestFetch_FollowsForcePushesAndDeletions(t *testing.T) {
	w := newWorld(t, text("a", "1"))
	w.remote.Commit("topic", "edit", text("a", "2"))
	w.tree("topic")
	w.remote.Amend("topic", "again", text("a", "3"))
	assert.Equal(t, text("a", "3"), filesOf(t, w.tree("topic")))

	w.remote.DeleteBranch("topic")
	assert.Empty(t, w.fetch(BranchRef("topic")))
	w.remote.Commit("topic/sub", "edit", text("a", "4"))
	assert.Equal(t, text("a", "4"), filesOf(t, w.tree("topic/sub")))
}

func TestFetch_RefusesAMalformedRef(t *testing.T) {
	w := newWorld(t, nil)
	for _, ref := range []string{"main", "refs/heads/a\nb", "refs/heads/../x", "refs/heads/"} {
		_, err := w.repo.Fetch(t.Context(), ref)
		assert.ErrorContains(t, err, "not the full name of a ref")
	}
}

func TestFetch_AStalledDownloadHoldsUpNoOther(t *testing.T) {
	w := newWorld(t, text("a", "1"))
	w.fetch(mainRef)
	w.remote.Commit("slow", "edit", text("a", "slow"))
	w.remote.Commit("quick", "edit", text("a", "quick"))
	stall := w.github.Inject(fake.Fault{Match: isDownload, Times: 1, Stall: true})
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := w.repo.Fetch(ctx, BranchRef("slow"))
		result <- err
	}()
	<-stall.Hit()

	assert.Equal(t, text("a", "quick"), filesOf(t, w.tree("quick")))
	cancel()
	assert.ErrorIs(t, <-result, context.Canceled)
}

func TestFetch_ManyFetchesByManyCachesLeaveFewPacks(t *testing.T) {
	w := newWorld(t, fleetFiles(2))
	first := w.tree("main")
	var fetchers sync.WaitGroup
	for i := range 6 {
		cache := w.cache
		if i%2 == 0 {
			cache = NewCache(w.dir, CacheOptions{})
		}
		repo, err := cache.Repo(w.remote.CloneURL, nil)
		require.NoError(t, err)
		fetchers.Go(func() {
			for n := range 15 {
				branch := fmt.Sprint("branch-", i)
				w.remote.Commit("main", "move", text("moved", fmt.Sprint(i, n)))
				commit := w.remote.Commit(branch, "edit", text(fmt.Sprint(n), commitText(i, n)))
				commits, err := repo.Fetch(t.Context(), mainRef, BranchRef(branch))
				assert.NoError(t, err)
				assert.Equal(t, commit, commits[BranchRef(branch)])
			}
		})
	}
	fetchers.Wait()

	assert.LessOrEqual(t, len(w.packFiles(".pack")), maxPacks)
	assert.Equal(t, fleetFiles(2), filesOf(t, first), "a tree outlives the packs that it was read from")
	w.restart(CacheOptions{})
	for i := range 6 {
		var files fake.Files
		assert.Equal(t, 1, w.calls(func() { files = filesOf(t, w.tree(fmt.Sprint("branch-", i))) }))
		for n := range 15 {
			assert.Equal(t, commitText(i, n), files[fmt.Sprint(n)].Data)
		}
	}
}

func commitText(fetcher, n int) string { return fmt.Sprintf("commit %d of fetcher %d", n, fetcher) }

func flipByte(name string) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	data[len(data)/2] ^= 0xff
	return os.WriteFile(name, data, 0o600)
}

func TestFetch_RebuildsADamagedCache(t *testing.T) {
	for name, damage := range map[string]func(w *world) error{
		"flipped pack":  func(w *world) error { return flipByte(w.packFiles(".pack")[0]) },
		"flipped index": func(w *world) error { return flipByte(w.packFiles(".idx")[0]) },
		"short pack":    func(w *world) error { return os.Truncate(w.packFiles(".pack")[0], 5) },
		"lost pack":     func(w *world) error { return os.Remove(w.packFiles(".pack")[0]) },
		"lost index":    func(w *world) error { return os.Remove(w.packFiles(".idx")[0]) },
		"empty list":    func(w *world) error { return os.Truncate(w.repo.store.path(packList), 0) },
		"garbled refs":  func(w *world) error { return os.WriteFile(w.repo.store.path("packed-refs"), []byte("?"), 0o600) },
		"all deleted":   func(w *world) error { return os.RemoveAll(w.dir) },
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", restart ", restart), func(t *testing.T) {
				files := fleetFiles(1)
				w := newWorld(t, files)
				w.fetch(mainRef)
				require.NoError(t, damage(w))
				if restart {
					w.restart(CacheOptions{})
				}
				files["new"] = fake.Text("1")
				w.remote.Commit("main", "add", files)
				assert.Equal(t, files, filesOf(t, w.tree("main")))
			})
		}
	}
}

func TestTree_ReportsDamageThatComesAfterTheFetch(t *testing.T) {
	w := newWorld(t, fleetFiles(1))
	tree := w.tree("main")
	require.NoError(t, flipByte(w.packFiles(".pack")[0]))

	_, err := fake.FilesOf(tree)
	assert.ErrorIs(t, err, ErrDamaged)
	assert.NotErrorIs(t, err, fs.ErrNotExist)
	assert.Equal(t, fleetFiles(1), filesOf(t, w.tree("main")))
}

func TestFetch_StartsOverIfTheCacheIsRebuiltDuringADownload(t *testing.T) {
	w := newWorld(t, text("a", "1"))
	w.fetch(mainRef)
	w.remote.Commit("main", "add", text("b", "2"))
	stall := w.github.Inject(fake.Fault{Match: isDownload, Times: 1, StallReply: true})
	go func() {
		<-stall.Hit()
		assert.NoError(t, os.RemoveAll(w.repo.store.dir))
		stall.Clear()
	}()
	assert.Equal(t, text("a", "1", "b", "2"), filesOf(t, w.tree("main")))
}

func TestFetch_RefusesADownloadPastTheLimit(t *testing.T) {
	for name, files := range map[string]fake.Files{"sent": fleetFiles(10), "unpacked": text("zeros", strings.Repeat("0", 1<<20))} {
		w := newWorld(t, files)
		w.restart(CacheOptions{MaxDownload: 10 << 10})
		_, err := w.repo.Fetch(t.Context(), mainRef)
		assert.ErrorIs(t, err, ErrTooLarge, name)
		left, err := filepath.Glob(filepath.Join(w.cache.dir, incomingPrefix+"*"))
		require.NoError(t, err)
		assert.Empty(t, append(left, w.packFiles("")...))
	}
}

func TestFetch_CountsWhatDeltasUnpackTo(t *testing.T) {
	d := newDisk(t)
	body := fleetFiles(1)["identities/agent-0/0.md"].Data
	for i := range 12 {
		d.commit(text("a", fmt.Sprint(strings.Repeat(body, 10), i)))
	}
	d.pack(false)
	names, err := filepath.Glob(filepath.Join(d.dir, ".git/objects/pack/*.pack"))
	require.NoError(t, err)
	pack, err := os.ReadFile(names[0])
	require.NoError(t, err)

	size := int64(10 * len(body))
	_, err = received(t, pack, 13*size)
	assert.NoError(t, err)
	_, err = received(t, pack, 11*size)
	assert.ErrorIs(t, err, ErrTooLarge)
}

func TestFetch_DropsWhatIsNoLongerNeededOnceTheCacheIsFull(t *testing.T) {
	w := newWorld(t, nil)
	const limit = 10 << 10
	w.restart(CacheOptions{MaxDownload: limit})
	for name, f := range fleetFiles(8) {
		w.remote.Amend("main", "rewrite", text("a", f.Data+name))
		require.Equal(t, text("a", f.Data+name), filesOf(t, w.tree("main")))
		require.LessOrEqual(t, w.repo.store.state.Load().size(), int64(maxStoreDownloads*limit))
	}
}

func TestFetch_AsksForATokenEachTimeAndKeepsNone(t *testing.T) {
	w := newWorld(t, nil)
	private := w.github.NewRepo("acme/private", fake.RepoOptions{Private: true})
	private.Commit("main", "first", text("a", "1"))
	good := private.PersonalToken("reader", fake.Read)
	token := good
	repo, err := w.cache.Repo(private.CloneURL, func(context.Context) (string, error) { return token, nil })
	require.NoError(t, err)

	_, err = repo.Fetch(t.Context(), mainRef)
	require.NoError(t, err)
	for _, token = range []string{"", "revoked", w.remote.PersonalToken("outsider", fake.Read)} {
		_, err = repo.Fetch(t.Context(), mainRef)
		assert.ErrorIs(t, err, ErrDenied)
	}
	for name, f := range filesOf(t, os.DirFS(w.dir)) {
		assert.NotContains(t, name+f.Data, good)
	}
}

func TestFetch_MasksCredentialsThatTheServerEchoes(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		fmt.Fprint(w, packet("ERR "+user+" "+password+" "+r.Header.Get("Authorization")))
	}))
	defer echo.Close()
	cache := NewCache(t.TempDir(), CacheOptions{})
	for _, userinfo := range []string{"", "me:hunter22@", "hunter22@"} {
		repo, err := cache.Repo("http://"+userinfo+echo.Listener.Addr().String()+"/a/b", fixedToken("hunter22"))
		require.NoError(t, err)
		_, err = repo.Fetch(t.Context(), mainRef)
		assert.ErrorContains(t, err, "Basic [redacted]")
		assert.NotContains(t, err.Error(), "hunter22")
	}
}

func TestFetch_ListsAgainWhenARefIsRewrittenBeforeItsDownload(t *testing.T) {
	var rewritten *fake.Repo
	var once sync.Once
	w := newWorldBehind(t, text("a", "1"), func(h http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			once.Do(func() { r.URL.Path = "/" + rewritten.FullName + "/info/refs" })
			h.ServeHTTP(w, r)
		})
	})
	// The first listing names a commit that the repo does not have.
	rewritten = w.github.NewRepo("acme/before", fake.RepoOptions{})
	rewritten.Commit("main", "lost", text("a", "0"))

	assert.Equal(t, 4, w.calls(func() { assert.Equal(t, text("a", "1"), filesOf(t, w.tree("main"))) }))
}

func TestFetch_AStalledFirstFetchHoldsUpOthersOnlyForAWhile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, text("a", "1"))
	stall := w.github.Inject(fake.Fault{Match: isDownload, Times: 1, Stall: true})
	result := make(chan error)
	go func() {
		_, err := w.repo.Fetch(t.Context(), mainRef)
		result <- err
	}()
	<-stall.Hit()

	assert.Equal(t, text("a", "1"), filesOf(t, w.tree("main")))
	stall.Clear()
	assert.NoError(t, <-result)
	assert.Len(t, w.packFiles(".pack"), 1, "the slower download is dropped")
}
