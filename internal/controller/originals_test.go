package controller_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/clawup/clawup/internal/controller"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	fakeoriginal "github.com/clawup/clawup/internal/fake/original"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/secret"
)

// serveAgent starts an ssh-agent with one key.
func serveAgent(t *testing.T) (socket string, key ssh.PublicKey) {
	_, private, _ := ed25519.GenerateKey(nil)
	keyring := agent.NewKeyring()
	require.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: private}))
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, conn)
		}
	}()
	signer, _ := ssh.NewSignerFromKey(private)
	return listener.Addr().String(), signer.PublicKey()
}

func TestFindOriginals_OnTheTailnet(t *testing.T) {
	socket, userKey := serveAgent(t)
	servers := map[string]*fakeoriginal.Server{}
	var known string
	for name, key := range map[string]ssh.PublicKey{"team-agent-eng.tail.test:22": nil, "team-agent-old.tail.test:22": userKey} {
		old, err := fakeoriginal.Start(t.TempDir(), "ubuntu", key)
		require.NoError(t, err)
		t.Cleanup(old.Close)
		servers[name], known = old, known+knownhosts.Line([]string{name}, old.HostKey)+"\n"
	}
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	cloud := fakehost.Start(t)
	config := controller.Config{
		Key: key, HetznerToken: cloud.Token, HetznerEndpoint: cloud.URL,
		Dial: func(_ context.Context, network, address string) (net.Conn, error) {
			if servers[address] == nil {
				return nil, errors.New("no such host")
			}
			return net.Dial(network, servers[address].Address)
		},
	}
	repo := fakefleet.Small().With(secret.FileName, string(secret.NewFile(key).Marshal())).
		Append("clawup.yaml", "  - preset: pm\n    renamedFrom: agent-old\n  - preset: tester\nnetwork: public\nsecrets: {tailnetDnsName: tail.test}\n")
	f, err := config.Open(t.Context(), fleet.Tree{FS: repo.FS()}, "")
	require.NoError(t, err)
	defer f.Close()

	home := t.TempDir()
	require.NoError(t, os.CopyFS(home, fakefleet.Repo{".ssh/known_hosts": known}.FS()))
	keys, err := host.LoadUserKeys(home, socket, nil)
	require.NoError(t, err)
	defer keys.Close()
	access := controller.Access{Keys: keys, Trust: func(string, *host.UnknownKeyError) error { return nil }}
	found, err := f.FindOriginals(t.Context(), access)
	require.NoError(t, err)
	logins := map[string]string{}
	for _, n := range found {
		logins[n.Agent] = n.Login
	}
	assert.Equal(t, map[string]string{"agent-eng": "ubuntu@team-agent-eng.tail.test", "agent-pm": "ubuntu@team-agent-old.tail.test", "agent-tester": ""}, logins)

	// A key that has changed is not even asked about.
	servers["team-agent-eng.tail.test:22"] = servers["team-agent-old.tail.test:22"]
	_, err = f.FindOriginals(t.Context(), access)
	assert.ErrorContains(t, err, "is not the one in known_hosts")
	assert.Empty(t, cloud.API.Writes())
}
