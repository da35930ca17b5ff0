package github_test

import (
	"testing"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/storage/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/github"
)

func TestGit_PrivateRepoIsClonedWithATokenAndHoldsTheMergedText(t *testing.T) {
	s := newSite(t)
	s.repo.Commit("main", "edit", github.Files{
		"list": github.Text("1\n2\n3\n4\nfive\n"), "bin/run": github.Script("run"), "link": github.Symlink("list"), "old/a": github.Text("a"),
	})
	s.repo.Commit("main", "delete", github.Files{"old": github.Deleted()})
	merged, err := s.pull.Merge()
	require.NoError(t, err)

	_, err = git.Clone(memory.NewStorage(), nil, &git.CloneOptions{URL: s.repo.CloneURL})
	require.ErrorIs(t, err, transport.ErrAuthenticationRequired)
	auth := &githttp.BasicAuth{Username: "x-access-token", Password: s.token(nil)}
	clone, err := git.Clone(memory.NewStorage(), nil, &git.CloneOptions{URL: s.repo.CloneURL, Auth: auth})
	require.NoError(t, err)
	commit, err := clone.CommitObject(plumbing.NewHash(merged))
	require.NoError(t, err)
	files, err := commit.Files()
	require.NoError(t, err)
	found := map[string]string{}
	require.NoError(t, files.ForEach(func(f *object.File) error {
		content, err := f.Contents()
		found[f.Name] = f.Mode.String() + " " + content
		return err
	}))
	assert.Equal(t, map[string]string{"list": "0100644 one\n2\n3\n4\nfive\n", "bin/run": "0100755 run", "link": "0120000 list"}, found)
}
