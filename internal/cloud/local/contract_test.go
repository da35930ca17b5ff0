//go:build linux

package local_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud/cloudtest"
	"github.com/clawup/clawup/internal/cloud/local"
	"github.com/clawup/clawup/internal/release"
)

func subject(dir string) cloudtest.Subject {
	return cloudtest.Subject{Provider: local.New(dir), SellsNothing: true}
}

func TestContract(t *testing.T) {
	cloudtest.Run(t, func(t *testing.T) cloudtest.Subject { return subject(filepath.Join(t.TempDir(), "my data")) })
}

func TestObserve_WritesNothingOnAComputerWithNoHost(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "local")
	assert.Zero(t, subject(dir).Inventory(t))
	assert.NoDirExists(t, dir)
}

func TestCreateVolume_RefusesWhatWouldNotWork(t *testing.T) {
	s := subject(t.TempDir())
	create := func(host string) error {
		_, err := s.CreateVolume(t.Context(), s.VolumeSpec(host))
		return err
	}
	require.ErrorContains(t, create(".."), "cannot be the name of a folder")

	name := fmt.Sprint("taken-", os.Getpid())
	port := release.LocalPort("prod", name)
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	require.NoError(t, err)
	defer listener.Close()
	require.ErrorContains(t, create(name), fmt.Sprint("needs the port ", port))

	t.Setenv("PATH", t.TempDir())
	require.ErrorContains(t, create("eng"), "needs these programs on PATH: bash, curl")
}

func TestDefaultDir(t *testing.T) {
	t.Setenv("HOME", "/home/owner")
	for data, want := range map[string]string{"": "/home/owner/.local/share", "relative": "/home/owner/.local/share", "/data": "/data"} {
		t.Setenv("XDG_DATA_HOME", data)
		dir, err := local.DefaultDir()
		require.NoError(t, err)
		assert.Equal(t, want+"/clawup/local", dir)
	}
}
