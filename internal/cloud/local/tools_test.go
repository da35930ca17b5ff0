//go:build linux

package local

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFindTools_OnAMacPutsHomebrewFirstOrNamesWhatToInstall(t *testing.T) {
	intel, arm := t.TempDir(), t.TempDir()
	install := func(prefix string, programs ...string) {
		for _, program := range programs {
			path := filepath.Join(prefix, "opt", program)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
			require.NoError(t, os.WriteFile(path, nil, 0o755))
		}
	}
	install(arm, "bash/bin/bash", "coreutils/libexec/gnubin/timeout", "grep/libexec/gnubin/grep")
	_, err := findTools("darwin", os.Getenv("PATH"), []string{arm, intel})
	require.ErrorContains(t, err, "`brew install findutils flock gnu-sed gnu-tar`")

	install(intel, "bash/bin/bash", "findutils/libexec/gnubin/find", "flock/bin/flock", "gnu-sed/libexec/gnubin/sed", "gnu-tar/libexec/gnubin/tar")
	found, err := findTools("darwin", os.Getenv("PATH"), []string{arm, intel})
	require.NoError(t, err)
	assert.Equal(t, arm+"/opt/bash/bin/bash", found.bash)
	assert.True(t, strings.HasSuffix(found.path, "/opt/grep/libexec/gnubin:"+os.Getenv("PATH")), found.path)
	assert.Equal(t, intel+"/opt/gnu-sed/libexec/gnubin/sed", find(filepath.SplitList(found.path), "sed"))
}
