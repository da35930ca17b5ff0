package host_test

import (
	"bufio"
	"crypto/ed25519"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/proxy"

	"github.com/clawup/clawup/internal/cloud"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/host"
)

func TestProxyReachesItsHostsAndNothingElse(t *testing.T) {
	c := fakehost.Start(t)
	key := ed25519.NewKeyFromSeed(make([]byte, 32))
	volume, err := c.Provider().CreateVolume(t.Context(), cloud.VolumeSpec{Owner: cloud.Owner{Fleet: "f", Stack: "s", Host: "h", Region: "fsn1"}, SizeGB: 10})
	require.NoError(t, err)
	machine, err := c.Provider().CreateMachine(t.Context(), cloud.MachineSpec{
		Volume: volume, Type: "cx23", UserData: host.UserData(host.Keys{Deploy: key, Boot: key}), BootNonce: "n", DeployKey: host.AuthorizedKey(key),
	})
	require.NoError(t, err)
	address, err := url.Parse(c.Proxy)
	require.NoError(t, err)
	dialer, err := proxy.FromURL(address, proxy.Direct)
	require.NoError(t, err)

	conn, err := dialer.Dial("tcp", machine.Address)
	require.NoError(t, err)
	defer conn.Close()
	banner, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, banner, "SSH-2.0")

	_, err = dialer.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
	assert.ErrorContains(t, err, "host unreachable")
}
