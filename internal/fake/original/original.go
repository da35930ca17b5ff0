// Package original is a stand-in for a server that the original tool made: an SSH server on loopback that runs
// clawup's real script in a folder. It has one user, and files in place of systemd.
package original

import (
	"context"
	"crypto/ed25519"
	_ "embed"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gliderlabs/ssh"
	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	gossh "golang.org/x/crypto/ssh"
)

//go:embed standins.sh
var standIns []byte

// The only real programs that a script can run.
const tools = "bash cat chmod cut du find gzip rm sha256sum sort tar tee xargs"

// Server is one agent's old server. Its gateway is enabled and runs at first.
type Server struct {
	Address string // as host:port
	HostKey gossh.PublicKey
	// Root is its file system. There, the files unit/enabled and unit/active are the gateway's state, unit/stray is
	// a gateway that systemd does not know, and unit/log has each verb that changed the state.
	Root string

	server *ssh.Server
}

// Start makes a server in dir that admits the user with the key. With no key it asks for none, like Tailscale SSH.
func Start(dir, user string, key gossh.PublicKey) (*Server, error) {
	s := &Server{Root: dir}
	if err := s.layOut(); err != nil {
		return nil, err
	}
	_, private, _ := ed25519.GenerateKey(nil) // neither of these can fail
	signer, _ := gossh.NewSignerFromKey(private)
	s.server = &ssh.Server{HostSigners: []ssh.Signer{signer}, Handler: s.session}
	if key != nil {
		s.server.PublicKeyHandler = func(ctx ssh.Context, offered ssh.PublicKey) bool {
			return ctx.User() == user && ssh.KeysEqual(offered, key)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.Address, s.HostKey = listener.Addr().String(), signer.PublicKey()
	go func() { _ = s.server.Serve(listener) }() // until Close
	return s, nil
}

func (s *Server) layOut() (err error) {
	for name, text := range map[string]string{
		"standins.sh": string(standIns), "unit/enabled": "", "unit/active": "", "unit/log": "", "bin/.keep": "",
		"home/ubuntu/.profile":                    "export ANTHROPIC_API_KEY=" + Secret + "\n",
		"home/ubuntu/.openclaw/openclaw.json":     `{"env": {"ANTHROPIC_API_KEY": "` + Secret + `"}}`,
		"home/ubuntu/.openclaw/workspace/SOUL.md": "The old soul.\n",
	} {
		path := filepath.Join(s.Root, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	for tool := range strings.FieldsSeq(tools) {
		path, missing := exec.LookPath(tool)
		err = errors.Join(err, missing, os.Symlink(path, filepath.Join(s.Root, "bin", tool)))
	}
	return err
}

// Secret is in the server's config and profile, as the original left its keys.
const Secret = "the-old-servers-secret"

// Workspace is the agent's folder.
func (s *Server) Workspace() string { return filepath.Join(s.Root, "home/ubuntu/.openclaw/workspace") }

// Close stops the SSH server, and leaves the files.
func (s *Server) Close() { s.server.Close() }

func (s *Server) session(session ssh.Session) {
	cmd := exec.CommandContext(session.Context(), filepath.Join(s.Root, "bin", "bash"), "-c", session.RawCommand())
	cmd.Env = []string{"CLAWUP_ROOT=" + s.Root, "PATH=" + s.Root + "/bin", "BASH_ENV=" + s.Root + "/standins.sh", "FAKE_USER=" + session.User()}
	cmd.Stdout, cmd.Stderr = session, session.Stderr()
	stdin, err := cmd.StdinPipe()
	if err == nil {
		go func() {
			_, _ = io.Copy(stdin, session)
			stdin.Close()
		}()
		err = cmd.Run()
	}
	if err != nil {
		_ = session.Exit(1)
	}
}

// List buys an agent's server from a Hetzner stand-in, and waits until it runs.
// It admits nobody at its public address.
func List(ctx context.Context, endpoint, token, stack, agent string) error {
	name, labels := agent+"-server-1a2b3c4", map[string]string{"Environment": stack, "name": agent, "component": "openclaw-agent"}
	client := hcloud.NewClient(hcloud.WithEndpoint(endpoint), hcloud.WithToken(token),
		hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ConstantBackoff(5 * time.Millisecond)}))
	created, _, err := client.Server.Create(ctx, hcloud.ServerCreateOpts{
		Name: name, Labels: labels, ServerType: &hcloud.ServerType{Name: "cpx22"}, Image: &hcloud.Image{ID: 101}, UserData: userData(),
	})
	if err != nil {
		return fmt.Errorf("listing %s: %w", name, err)
	}
	return client.Action.WaitFor(ctx, append(created.NextActions, created.Action)...)
}

func userData() string {
	_, private, _ := ed25519.GenerateKey(nil) // neither of these can fail
	block, _ := gossh.MarshalPrivateKey(private, "")
	return fmt.Sprintf("ssh_keys: {ed25519_private: %q}", pem.EncodeToMemory(block))
}
