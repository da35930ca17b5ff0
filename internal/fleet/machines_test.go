package fleet_test

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
)

func authorized(t *testing.T, public any) string {
	key, err := ssh.NewPublicKey(public)
	require.NoError(t, err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func hostKey(t *testing.T, seed string) string {
	return authorized(t, ed25519.NewKeyFromSeed([]byte(strings.Repeat(seed, ed25519.SeedSize))).Public())
}

// withMachines has its first machine on line 7.
func withMachines(lines ...string) fakefleet.Repo {
	return small.With(manifest, "stackName: team\nprovider: ssh\nownerName: Owner\nagents:\n  - identity: ./eng\nmachines:\n  "+strings.Join(lines, "\n  ")+"\n")
}

func TestMachines_AreEvenedOut(t *testing.T) {
	key := hostKey(t, "a")
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	other := authorized(t, private.Public())
	for _, tt := range []struct{ address, key, wantAddress, wantKey string }{
		{"Box.example.com", key + " root@box", "box.example.com:22", key},
		{"box:2222", "[box]:2222 " + other, "box:2222", other},
		{"[box]:2222", "|1|c2FsdA==|aGFzaA== " + key, "box:2222", key},
		{"192.0.2.1", "# box:22 SSH-2.0-OpenSSH_9.2\r\nbox " + other + "\r\nbox " + key + "\r\n", "192.0.2.1:22", key},
		{"2001:DB8:0::1", key, "[2001:db8::1]:22", key},
		{"[2001:db8::1]:2222", key, "[2001:db8::1]:2222", key},
	} {
		f, problems := load(t, withMachines(fmt.Sprintf("Agent-Eng: {address: %q, hostKey: %q, arch: AArch64}", tt.address, tt.key)))
		require.Empty(t, problems.Only(problem.Error))
		assert.Equal(t, map[string]fleet.OwnMachine{"agent-eng": {Address: tt.wantAddress, HostKey: tt.wantKey, User: "root", Arch: "arm64"}}, f.Machines)
		assert.Equal(t, "arm64", f.Hosts[0].Arch)
	}
}

func TestMachines_FaultsAreNamedAtTheirPlace(t *testing.T) {
	key := hostKey(t, "a")
	entry := func(name, address, key, rest string) string {
		return fmt.Sprintf("%s: {address: %q, hostKey: %q%s}", name, address, key, rest)
	}
	good := entry("agent-eng", "box", key, "")
	for _, tt := range []struct {
		want  string
		lines []string
	}{
		{`:5:\d+: the host "agent-eng" is not under machines`, []string{entry("other", "box", key, "")}},
		{`:7:\d+: address must be`, []string{entry("agent-eng", "me@box", key, "")}},
		{`:7:\d+: address must be`, []string{entry("agent-eng", "box:70000", key, "")}},
		{`:7:\d+: address must be`, []string{entry("agent-eng", "ssh://box", key, "")}},
		{`:7:\d+: hostKey must be`, []string{entry("agent-eng", "box", "SHA256:47DEQpj8HBSa", "")}},
		{`:7:\d+: hostKey must be`, []string{entry("agent-eng", "box", "@revoked box "+key, "")}},
		{`:7:\d+: "a b" cannot be the name of a user`, []string{entry("agent-eng", "box", key, ", user: a b")}},
		{`:7:\d+: unknown arch "arm46"; did you mean "arm64"`, []string{entry("agent-eng", "box", key, ", arch: arm46")}},
		{`:8:\d+: this is also the address of "agent-eng"`, []string{good, entry("other", "BOX:22", hostKey(t, "b"), "")}},
		{`:8:\d+: this is also the key of "agent-eng"`, []string{good, entry("other", "192.0.2.1", key, "")}},
		{`the host "agent-eng" is under machines twice`, []string{good, entry("Agent-Eng", "other", hostKey(t, "b"), "")}},
	} {
		_, problems := load(t, withMachines(tt.lines...))
		errors := problems.Only(problem.Error)
		require.Len(t, errors, 1, "%s: %s", tt.want, errors)
		assert.Regexp(t, tt.want, errors.String())
	}
}
