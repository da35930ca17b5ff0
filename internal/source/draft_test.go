package source

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
)

func TestDraft_HasTheIDThatGitGives(t *testing.T) {
	// Git sorts the folder a between a.md and a0.
	files := fake.Files{"a.md": fake.Text("one"), "a/b/c": fake.Text(""), "a0": fake.Text("two\r\n"), "a/run": {Data: "#!/bin/sh", Mode: 0o755}, "é": fake.Text("\x00")}
	d := newDisk(t)
	d.commit(files)
	tree, err := d.open().Tree("HEAD")
	require.NoError(t, err)
	want, _ := tree.Digest(".")

	var draft Draft
	for name, f := range files {
		draft.Add(name, f.Data, f.Mode&0o100 != 0)
	}
	got, err := draft.Digest()
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
