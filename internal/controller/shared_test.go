package controller_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

type committed struct{ fstest.MapFS }

func (committed) Digest(name string) (string, bool) { return name, true }

func TestFleet_LeavesWhatItSharesAsItWas(t *testing.T) {
	t.Parallel()
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	secrets := secret.NewFile(key)
	require.NoError(t, secrets.Set("ANTHROPIC_API_KEY", "a key for the model"))
	repo := fakefleet.Small().With(secret.FileName, string(secrets.Marshal())).With("eng/MEMORY.md", "A seed.\n").
		Append("clawup.yaml", "    host: both\n  - identity: ./eng\n    name: another\n    host: both\n")
	tree, cloud := fleet.Tree{FS: committed{repo.FS()}, TipOf: "acme/fleet"}, fakehost.Start(t)
	config := controller.Config{Key: key, HetznerToken: cloud.Token, HetznerEndpoint: cloud.URL, Dial: cloud.Dial, Identities: new(fleet.Cache)}
	f, err := config.Open(t.Context(), tree, "")
	require.NoError(t, err)
	defer f.Close()

	_, err = f.Apply(t.Context(), reconcile.Run{Commit: "c1"})
	require.NoError(t, err)
	_, _, err = f.Repair(t.Context(), reconcile.Run{Commit: "c1"})
	require.NoError(t, err)
	p, err := f.Plan(t.Context())
	require.NoError(t, err)
	require.Empty(t, p.Changes)
	_, err = f.Spend(t.Context(), 1)
	require.NoError(t, err)

	files, releases, _ := release.Load(t.Context(), tree, config.Identities)
	require.Same(t, f.Files, files)
	freshFiles, freshReleases, _ := release.Load(t.Context(), tree, nil)
	assert.EqualExportedValues(t, freshFiles, files)
	assert.EqualExportedValues(t, freshReleases, releases)
}
