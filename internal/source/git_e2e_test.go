//go:build e2e

package source

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sshd "github.com/gliderlabs/ssh"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tryGit(dir string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func runGit(t testing.TB, dir string, args ...string) string {
	t.Helper()
	out, err := tryGit(dir, args...)
	require.NoError(t, err, "git %v: %s", args, out)
	return out
}

func TestMerge_AgreesWithGit(t *testing.T) {
	w := newWorld(t, nil)
	root, clone := w.remote.Tip("main"), t.TempDir()
	const seeds = 300
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 3))
		base, head := fmt.Sprint("base-", seed), fmt.Sprint("head-", seed)
		w.remote.ForcePush(base, root)
		w.change(r, base, 10)
		w.remote.ForcePush(head, base)
		for round := range 1 + seed%2 {
			if round > 0 { // each merges the other, which leaves two merge bases, unless they conflict
				tip := w.remote.Tip(base)
				_, _ = w.remote.MergeInto(base, head)
				_, _ = w.remote.MergeInto(head, tip)
			}
			w.change(r, base, 1+r.IntN(2))
			w.change(r, head, 1+r.IntN(2))
		}
	}
	runGit(t, clone, "clone", w.remote.CloneURL, ".")

	var settled, mergedByGitAlone int
	for seed := range seeds {
		base, head := fmt.Sprint("base-", seed), fmt.Sprint("head-", seed)
		merged := w.merge(base, head)
		runGit(t, clone, "reset", "--hard", "origin/"+base)
		runGit(t, clone, "clean", "-fd")
		if out, err := tryGit(clone, "merge", "--no-edit", "origin/"+head); err != nil {
			// Both sides removed a file, and one's addition looks like its rename: only Git sees that conflict.
			assert.True(t, len(merged.Contested) > 0 || strings.Contains(out, "CONFLICT (rename/"), "seed %d: %s", seed, out)
			continue
		}
		local, err := OpenLocal(clone)
		require.NoError(t, err)
		want, err := local.Tree("HEAD")
		require.NoError(t, err)
		names, err := Diff(want, merged.Tree)
		require.NoError(t, err)
		require.Subset(t, merged.Contested, names, "seed %d", seed)
		if len(merged.Contested) > 0 {
			mergedByGitAlone++
		} else {
			settled++
			require.Equal(t, runGit(t, clone, "rev-parse", "HEAD^{tree}"), merged.Tree.root.id.String(), "seed %d", seed)
		}
	}
	t.Logf("of %d merges, %d were settled by the trees and %d by Git alone", seeds, settled, mergedByGitAlone)
	assert.Greater(t, settled, seeds/4)
	assert.Greater(t, mergedByGitAlone, seeds/50)
}

// longHistory makes a packed repo with 2,000 commits and as many pull refs.
func longHistory(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "it's.git")
	runGit(t, ".", "init", "-b", "main", dir)
	var script strings.Builder
	body := fleetFiles(1)["identities/agent-0/0.md"].Data
	for i := 1; i <= 2000; i++ {
		fmt.Fprintf(&script, "commit %s\nmark :%d\ncommitter T <t@example.com> %d +0000\ndata 0\n", mainRef, i, 1_000_000_000+i)
		fmt.Fprintf(&script, "M 644 inline dir/%d\ndata <<END\n%s%d\nEND\n\nreset %s\nfrom :%[3]d\n\n", i%20, body, i, PullHeadRef(i))
	}
	cmd := exec.Command("git", "-C", dir, "fast-import", "--quiet")
	cmd.Stdin = strings.NewReader(script.String())
	require.NoError(t, cmd.Run())
	runGit(t, dir, "reset", "--hard")
	runGit(t, dir, "tag", "-a", "-m", "v1", "v1", "main~5")
	runGit(t, dir, "gc")
	return dir
}

func TestFetch_FromGit(t *testing.T) {
	gitPath, err := exec.LookPath("git")
	require.NoError(t, err)
	for _, protocol := range []string{"http", "ssh"} {
		t.Run(protocol, func(t *testing.T) {
			dir := longHistory(t)
			var calls atomic.Int32
			backend := &cgi.Handler{
				Path: gitPath, Args: []string{"http-backend"}, Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + filepath.Dir(dir)},
			}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				calls.Add(1)
				backend.ServeHTTP(w, r)
			}))
			defer server.Close()
			url := server.URL + "/" + filepath.Base(dir)
			if protocol == "ssh" {
				url = "ssh://git@" + startSSH(t, func(s sshd.Session) {
					cmd := exec.Command("sh", "-c", s.RawCommand())
					cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s, s, s.Stderr(), 1e8
					_ = cmd.Run() // fails when the client hangs up after the listing
				}) + dir
			}
			cache := NewCache(t.TempDir(), CacheOptions{})
			repo, err := cache.Repo(url, nil)
			require.NoError(t, err)
			fetch := func() int {
				calls.Store(0)
				commits, err := repo.Fetch(t.Context(), mainRef, PullHeadRef(20))
				require.NoError(t, err)
				require.Equal(t, runGit(t, dir, "rev-parse", "main", PullHeadRef(20)), commits[mainRef]+"\n"+commits[PullHeadRef(20)])
				return int(calls.Load())
			}
			fetch()
			for i := range maxPacks + 3 {
				writeFiles(t, dir, text("dir/1", fmt.Sprint(i)))
				runGit(t, dir, "commit", "-am", "edit")
				if news, none := fetch(), fetch(); protocol != "ssh" {
					require.Equal(t, []int{2, 1}, []int{news, none})
				}
			}
			packs := repo.store.state.Load().packs
			assert.EqualValues(t, 4, packs[len(packs)-1].count(), "a commit, two trees and a file")
			tree, err := repo.Tree(runGit(t, dir, "rev-parse", "main"))
			require.NoError(t, err)
			sub, err := tree.Sub("dir")
			require.NoError(t, err)
			assert.Equal(t, filesOf(t, os.DirFS(filepath.Join(dir, "dir"))), filesOf(t, sub))
			runGit(t, repo.store.dir, "fsck", "--full", "--strict")

			older := runGit(t, dir, "rev-parse", "main~100")
			for _, version := range []string{"v1", older, older[:8]} {
				_, commit, err := NewCache(t.TempDir(), CacheOptions{}).Resolver(ResolverOptions{}).Resolve(t.Context(), url, version)
				require.NoError(t, err, version)
				assert.Equal(t, runGit(t, dir, "rev-parse", version+"^{commit}"), commit)
			}
		})
	}
}

func TestLocal_ReadsWhatGitMakes(t *testing.T) {
	dir, others := longHistory(t), t.TempDir()
	runGit(t, dir, "worktree", "add", filepath.Join(others, "linked"), "main~3")
	runGit(t, others, "clone", "--shared", dir, "shared")
	runGit(t, others, "clone", "--depth=8", "file://"+dir, "shallow")
	for _, name := range []string{"linked", "shared", "shallow"} {
		top := filepath.Join(others, name)
		l, err := OpenLocal(filepath.Join(top, "dir"))
		require.NoError(t, err, name)
		for _, rev := range []string{"HEAD", "HEAD~2", "main", "v1", runGit(t, top, "rev-parse", "--short", "HEAD~1")} {
			commit, err := l.Commit(rev)
			require.NoError(t, err, name)
			assert.Equal(t, runGit(t, top, "rev-parse", rev+"^{commit}"), commit, name)
		}
		dirty, err := l.Dirty(".")
		require.NoError(t, err, name)
		assert.False(t, dirty, name)
	}
}
