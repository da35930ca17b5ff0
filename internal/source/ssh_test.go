package source

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sshd "github.com/gliderlabs/ssh"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
)

func newKey(t *testing.T) (ed25519.PrivateKey, ssh.Signer) {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	require.NoError(t, err)
	return key, signer
}

// startAgent serves a new key at SSH_AUTH_SOCK.
func startAgent(t *testing.T) ssh.PublicKey {
	key, signer := newKey(t)
	keys := agent.NewKeyring()
	require.NoError(t, keys.Add(agent.AddedKey{PrivateKey: key}))
	dir, err := os.MkdirTemp("", "agent") // the path of a socket must be short
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go agent.ServeAgent(keys, conn) //nolint:errcheck // ends when the client hangs up
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", listener.Addr().String())
	return signer.PublicKey()
}

// startSSH serves the user git, who has the agent's key, and returns an address that is in known_hosts.
func startSSH(t *testing.T, handler sshd.Handler) string {
	userKey := startAgent(t)
	_, hostKey := newKey(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := &sshd.Server{Handler: handler, HostSigners: []sshd.Signer{hostKey}, PublicKeyHandler: func(ctx sshd.Context, key sshd.PublicKey) bool {
		return ctx.User() == "git" && sshd.KeysEqual(key, userKey)
	}}
	go server.Serve(listener) //nolint:errcheck // ends with Close
	t.Cleanup(func() { server.Close() })
	trust(t, listener.Addr().String(), hostKey.PublicKey())
	return listener.Addr().String()
}

func trust(t *testing.T, address string, key ssh.PublicKey) {
	file := filepath.Join(t.TempDir(), "known_hosts")
	require.NoError(t, os.WriteFile(file, []byte(knownhosts.Line([]string{address}, key)+"\n"), 0o600))
	t.Setenv("SSH_KNOWN_HOSTS", file)
}

// uploadPack passes an SSH session on to the stand-in.
func (w *world) uploadPack(s sshd.Session) {
	call := func(method, path string, body io.Reader) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		w.github.ServeHTTP(reply, httptest.NewRequest(method, s.Command()[1]+path, body))
		return reply
	}
	refs := call(http.MethodGet, "/info/refs?service=git-upload-pack", nil)
	if refs.Code != http.StatusOK {
		fmt.Fprintln(s.Stderr(), "no such repo")
		return
	}
	fmt.Fprint(s, strings.TrimPrefix(refs.Body.String(), packet("# service=git-upload-pack")+"0000"))
	var request bytes.Buffer
	for lines := bufio.NewScanner(s); lines.Scan(); {
		if fmt.Fprintln(&request, lines.Text()); strings.HasSuffix(lines.Text(), "done") {
			fmt.Fprint(s, call(http.MethodPost, "/git-upload-pack", &request).Body)
			return
		}
	}
}

func TestResolve_OverSSH(t *testing.T) {
	w := newWorld(t, text("a", "1"))
	address := startSSH(t, w.uploadPack)
	resolver := w.cache.Resolver(ResolverOptions{})

	files, _, err := resolver.Resolve(t.Context(), "ssh://git@"+address+"/acme/fleet.git", "")
	require.NoError(t, err)
	assert.Equal(t, text("a", "1"), filesOf(t, files))

	_, _, err = resolver.Resolve(t.Context(), "ssh://git@"+address+"/acme/missing.git", "")
	assert.ErrorIs(t, err, ErrDenied)
	assert.ErrorContains(t, err, "no such repo")

	_, other := newKey(t)
	trust(t, address, other.PublicKey())
	_, _, err = resolver.Resolve(t.Context(), "ssh://git@"+address+"/acme/fleet.git", "main")
	assert.ErrorContains(t, err, "key mismatch")
}

func TestParseURL_KeepsThePathOfAnSCPAddressRelative(t *testing.T) {
	u, err := parseURL("git@Host.test:acme/fleet.git")
	require.NoError(t, err)
	assert.Equal(t, []string{"ssh://host.test:22", "git", "acme/fleet.git"}, []string{originOf(u), u.User.Username(), u.Path})
}
