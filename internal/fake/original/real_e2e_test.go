//go:build e2e && linux

package original_test

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/clawup/clawup/internal/fake/machine"
	"github.com/clawup/clawup/internal/host"
)

func TestMain(m *testing.M) { machine.Main(m) }

const (
	userSystemctl = "sudo -u ubuntu XDG_RUNTIME_DIR=/run/user/$(id -u ubuntu) systemctl --user "
	layOut        = `sudo -H -u ubuntu bash -ec 'cd; mkdir -p .openclaw/workspace .config/systemd/user
		echo likes-tea >.openclaw/workspace/MEMORY.md; echo hunter2 >.openclaw/openclaw.json; ln -s ../openclaw.json .openclaw/workspace/config
		printf "[Service]\nExecStart=/bin/sleep infinity\nRestart=always\n[Install]\nWantedBy=default.target\n" >.config/systemd/user/openclaw-gateway.service'
		# The image has no pam_systemd, which would set this.
		mkdir -p /etc/systemd/system/user@.service.d
		echo -e '[Service]\nEnvironment=XDG_RUNTIME_DIR=/run/user/%i' >/etc/systemd/system/user@.service.d/runtime.conf
		systemctl daemon-reload
		loginctl enable-linger ubuntu
		systemctl start "user@$(id -u ubuntu)"
		` + userSystemctl + "enable --now openclaw-gateway"
)

// The stand-in has neither users nor systemd, so this runs the same script where both are real.
func TestOriginalWithRealSSHAndSystemd(t *testing.T) {
	ctx := t.Context()
	_, private, _ := ed25519.GenerateKey(nil)
	block, _ := ssh.MarshalPrivateKey(private, "")
	keyFile := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(block), 0o600))
	keys, err := host.LoadUserKeys(t.TempDir(), "", []string{keyFile})
	require.NoError(t, err)
	old, err := machine.NewNetwork(t).Boot(machine.Spec{UserData: fmt.Appendf(nil,
		"#cloud-config\ndisable_root: false\nssh_authorized_keys: [%[1]q]\nusers: [{name: ubuntu, shell: /bin/bash, ssh_authorized_keys: [%[1]q]}]\n", host.AuthorizedKey(private))})
	require.NoError(t, err)
	require.NoError(t, old.Wait(ctx))
	run := func(script string) []string {
		out, err := old.Run(ctx, script)
		require.NoError(t, err)
		return strings.Fields(out)
	}
	run(layOut)
	const state = userSystemctl + "show openclaw-gateway --value -p ActiveState -p UnitFileState"

	var o host.Original
	for _, user := range []string{"ubuntu", "root"} {
		o.Login = host.UserLogin{User: user, Address: old.Address + ":22", Keys: keys, Dial: new(net.Dialer).DialContext}
		_, err = o.Check(ctx)
		unknown, ok := errors.AsType[*host.UnknownKeyError](err)
		require.True(t, ok, err)
		o.Login.Trusted = unknown.Fingerprint
		found, err := o.Check(ctx)
		require.NoError(t, err)
		assert.Positive(t, found.Size)

		require.NoError(t, o.Stop(ctx))
		require.NoError(t, o.Stop(ctx))
		assert.ElementsMatch(t, []string{"inactive", "disabled"}, run(state))
		var archive bytes.Buffer
		cargo, err := o.Pack(ctx, "agent-eng", &archive)
		require.NoError(t, err)
		assert.Len(t, cargo.Digest, 64)
		reader, err := gzip.NewReader(&archive)
		require.NoError(t, err)
		packed, err := io.ReadAll(reader)
		require.NoError(t, err)
		assert.Contains(t, string(packed), "likes-tea")
		assert.NotContains(t, string(packed), "hunter2")

		require.NoError(t, o.Resume(ctx))
		assert.ElementsMatch(t, []string{"active", "enabled"}, run(state))
	}
	run("install -m 600 /dev/null ~ubuntu/.openclaw/workspace/roots")
	_, err = o.Check(ctx)
	assert.ErrorContains(t, err, "ubuntu cannot read /home/ubuntu/.openclaw/workspace/roots")
}
