package host_test

import (
	"crypto/ed25519"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/internal/host"
)

type cloudConfig struct {
	Users []struct {
		Keys []string `yaml:"ssh_authorized_keys"`
	}
	SSHKeys map[string]string `yaml:"ssh_keys"`
	Rest    map[string]any    `yaml:",inline"`
}

func TestUserDataDiffersFromItsPlaceholderOnlyInItsKeys(t *testing.T) {
	deploy := ed25519.NewKeyFromSeed([]byte(strings.Repeat("d", 32)))
	boot := ed25519.NewKeyFromSeed([]byte(strings.Repeat("b", 32)))
	data := host.UserData(host.Keys{Deploy: deploy, Boot: boot})
	var actual, placeholder cloudConfig
	require.NoError(t, yaml.Unmarshal(data, &actual))
	require.NoError(t, yaml.Unmarshal(host.PlaceholderUserData(), &placeholder))

	assert.True(t, strings.HasPrefix(string(data), "#cloud-config\n"))
	assert.Less(t, len(data), 16384)
	assert.Equal(t, []string{host.AuthorizedKey(deploy)}, actual.Users[0].Keys)
	private, err := ssh.ParseRawPrivateKey([]byte(actual.SSHKeys["ed25519_private"]))
	require.NoError(t, err)
	assert.Equal(t, &boot, private)
	assert.Equal(t, 1, strings.Count(string(data), "BEGIN OPENSSH PRIVATE KEY"))
	assert.Equal(t, placeholder.Rest, actual.Rest)
	assert.Equal(t, host.PlaceholderUserData(), host.PlaceholderUserData())
}
