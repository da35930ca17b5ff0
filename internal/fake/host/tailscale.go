package host

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	tailscaleState = "/var/lib/tailscale/tailscaled.state"
	tailscaleInput = "/run/tailscale-input"
)

// Tailnet starts the node that a host's `tailscale up` asks for.
type Tailnet interface {
	Up(controlURL, hostname, authKey string, serve func(net.Conn)) (status func() (any, error), err error)
}

// tailscale answers the hosts' `tailscale`. A machine is a node for as long as its state file names that node.
type tailscale struct {
	*Cloud
	tailnet Tailnet
	nodes   sync.Map // each one's status function, by the content of its state file
}

// UseTailnet gives every host a `tailscale` that joins this tailnet. Call it before the first host runs one.
func (c *Cloud) UseTailnet(t testing.TB, tailnet Tailnet) {
	t.Helper()
	listener, err := listen((&tailscale{Cloud: c, tailnet: tailnet}).answer)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	program := fmt.Sprintf("#!%s\ncat >\"$CLAWUP_ROOT%s\"\nFAKE_PORT=%d ask \"$@\"\n", c.path("bin", "bash"), tailscaleInput, listener.Addr().(*net.TCPAddr).Port)
	// A file that this process writes may still be open in a child that it forks, and could then not be run.
	require.NoError(t, os.WriteFile(c.path("tailscale.sh"), []byte(program), 0o644))
	require.NoError(t, exec.Command(c.path("bin", "install"), c.path("tailscale.sh"), c.path("bin", "tailscale")).Run())
}

func (ts *tailscale) answer(conn net.Conn) {
	line, _ := bufio.NewReader(conn).ReadString('\n')
	words := strings.Fields(line)
	for _, h := range ts.all() {
		if len(words) < 2 || words[0] != h.token {
			continue
		}
		output, err := ts.run(h, words[1], words[2:])
		if err != nil {
			fmt.Fprintf(conn, "1\n%v\n", err)
		} else {
			fmt.Fprintf(conn, "0\n%s\n", output)
		}
	}
}

func (ts *tailscale) run(h *Host, command string, args []string) ([]byte, error) {
	input, err := os.ReadFile(h.Path(tailscaleInput))
	if err = errors.Join(err, os.Remove(h.Path(tailscaleInput))); err != nil {
		return nil, err
	}
	flags := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		flags[name] = value
	}
	switch status, joined := ts.nodes.Load(h.node()); {
	case command == "status" && !joined:
		return []byte(`{"BackendState": "NeedsLogin", "Self": {"ID": ""}}`), nil
	case command == "status":
		value, err := status.(func() (any, error))()
		if err != nil {
			return nil, err
		}
		return json.MarshalIndent(value, "", "  ")
	case command == "up" && flags["--auth-key"] == "file:/dev/stdin":
		node := rand.Text()
		status, err := ts.tailnet.Up(flags["--login-server"], flags["--hostname"], string(input), func(conn net.Conn) { h.serveNode(node, conn) })
		if err != nil {
			return nil, err
		}
		ts.nodes.Store(node, status)
		return nil, write(h.Path(tailscaleState), node)
	}
	return nil, fmt.Errorf("no stand-in for tailscale %s %v", command, args)
}

func (h *Host) node() string {
	state, _ := os.ReadFile(h.Path(tailscaleState)) // missing until the machine joins
	return string(state)
}

// serveNode passes a connection from the tailnet to the SSH server, whatever the cloud's firewall admits.
func (h *Host) serveNode(node string, conn net.Conn) {
	defer conn.Close()
	h.mu.Lock()
	p, unreachable := h.power, h.faults.Unreachable
	h.mu.Unlock()
	if p == nil || unreachable || h.node() != node {
		return
	}
	if server, err := net.Dial("tcp", p.ssh.Addr().String()); err == nil {
		splice(conn, server)
	}
}
