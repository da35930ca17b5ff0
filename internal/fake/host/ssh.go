package host

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/gliderlabs/ssh"
	gossh "golang.org/x/crypto/ssh"

	realhost "github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// diskKey is the host key as it is on disk at each login, which is how sshd has it after a reload.
type diskKey struct{ path string }

func (k diskKey) signer() gossh.Signer {
	data, err := os.ReadFile(k.path)
	if err != nil {
		panic(err) // cloudInit wrote it, and a script only renames another over it
	}
	signer, err := gossh.ParsePrivateKey(data)
	if err != nil {
		panic(fmt.Errorf("the host key in %s: %w", k.path, err))
	}
	return signer
}

func (k diskKey) PublicKey() gossh.PublicKey { return k.signer().PublicKey() }

func (k diskKey) Sign(random io.Reader, data []byte) (*gossh.Signature, error) {
	return k.signer().Sign(random, data)
}

func (h *Host) serve() (*power, error) {
	sshListener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	gatewayListener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, sshListener.Close())
	}
	p := &power{ssh: sshListener, gateway: &http.Server{Handler: h.Gateway}, gatewayAddr: gatewayListener.Addr().String()}
	server := &ssh.Server{
		HostSigners:      []ssh.Signer{diskKey{h.Path(hostKeyPath)}},
		PublicKeyHandler: h.mayLogIn,
		Handler:          h.session,
		ChannelHandlers: map[string]ssh.ChannelHandler{
			"session": ssh.DefaultSessionHandler,
			"direct-tcpip": func(_ *ssh.Server, _ *gossh.ServerConn, request gossh.NewChannel, _ ssh.Context) {
				h.forward(request, p.gatewayAddr)
			},
		},
	}
	p.sshServer = server
	// Both end with the power.
	go func() { _ = server.Serve(sshListener) }()
	go func() { _ = p.gateway.Serve(gatewayListener) }()
	return p, nil
}

func (h *Host) listensAs(address string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.power == nil || h.faults.Unreachable || address != h.machine.ip+":22" {
		return ""
	}
	return h.power.ssh.Addr().String()
}

func (h *Host) mayLogIn(ctx ssh.Context, key ssh.PublicKey) bool {
	allowed, err := os.ReadFile(h.Path(loginsPath + ctx.User()))
	return err == nil && slices.Contains(strings.Split(string(allowed), "\n"), strings.TrimSpace(string(gossh.MarshalAuthorizedKey(key))))
}

// forward reaches the host's gateway, and no other address.
func (h *Host) forward(request gossh.NewChannel, gatewayAddr string) {
	var to struct {
		Host       string
		Port       uint32
		OriginHost string
		OriginPort uint32
	}
	if gossh.Unmarshal(request.ExtraData(), &to) != nil || to.Host != "127.0.0.1" || to.Port != release.GatewayPort || !h.Gateway.Running() {
		_ = request.Reject(gossh.ConnectionFailed, "Connection refused")
		return
	}
	conn, err := net.Dial("tcp", gatewayAddr)
	if err != nil {
		_ = request.Reject(gossh.ConnectionFailed, err.Error())
		return
	}
	defer conn.Close()
	if channel, requests, err := request.Accept(); err == nil {
		go gossh.DiscardRequests(requests)
		splice(channel, conn)
	}
}

// session runs a command. As under sshd, it outlives its connection, and only finds its pipes closed.
func (h *Host) session(s ssh.Session) {
	line := s.RawCommand()
	// A cloud's sudo does nothing here, so one bash will do for two.
	if line == "sudo -n bash -c '"+realhost.Bootstrap+"'" && !h.current().own() {
		line = realhost.Bootstrap
	}
	cmd := h.command(true, "-c", line)
	cmd.Stdout, cmd.Stderr = s, s.Stderr()
	stdin, err := cmd.StdinPipe()
	if err == nil {
		go func() {
			_, _ = io.Copy(stdin, s)
			stdin.Close()
		}()
		err = h.run(cmd)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		_ = s.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(s.Stderr(), err)
		_ = s.Exit(1)
	}
}

func (h *Host) command(traced bool, args ...string) *exec.Cmd {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.cloud
	cmd := exec.Command(c.path("bin", "bash"), args...)
	cmd.Dir = h.root
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = []string{
		"CLAWUP_ROOT=" + h.root, "HOME=" + h.root, "TMPDIR=" + h.root + "/run", "PATH=" + c.path("bin"), "BASH_ENV=" + c.path("standins.sh"),
		"FAKE_HOSTTYPE=" + h.machine.hostType, "FAKE_ENV=" + c.path("bin", "env"),
		"FAKE_TOKEN=" + h.token, fmt.Sprint("FAKE_PORT=", c.control.Addr().(*net.TCPAddr).Port),
	}
	if h.machine.own() {
		cmd.Env = append(cmd.Env, "BASH_ENV="+c.path("own.sh"))
	}
	if traced && h.tracing {
		cmd.Env = append(cmd.Env, "FAKE_TRACE="+h.root+".trace")
	}
	return cmd
}

// run keeps track of the command's processes, so that they end with the power.
func (h *Host) run(cmd *exec.Cmd) error {
	ended := make(chan struct{})
	defer close(ended)
	h.mu.Lock()
	err := errors.New("the machine is off")
	if h.power != nil {
		if err = cmd.Start(); err == nil {
			h.processes[cmd.Process.Pid] = ended
		}
	}
	h.mu.Unlock()
	if err != nil {
		return err
	}
	err = cmd.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.processes, cmd.Process.Pid)
	return err
}

func (h *Host) bash(args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := h.command(false, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := h.run(cmd); err != nil {
		return nil, fmt.Errorf("%w: %s%s", err, &stdout, &stderr)
	}
	return stdout.Bytes(), nil
}

// KillSessions kills all that runs on the host but its gateway, and leaves it no chance to clean up.
func (h *Host) KillSessions() {
	h.mu.Lock()
	var running []chan struct{}
	for group, ended := range h.processes {
		_ = syscall.Kill(-group, syscall.SIGKILL) // it may just have ended
		running = append(running, ended)
	}
	h.mu.Unlock()
	// A check has a process group of its own.
	var check int
	if pid, err := os.ReadFile(h.root + "/run/check.pid"); err == nil {
		if _, _ = fmt.Sscan(string(pid), &check); check > 1 {
			_ = syscall.Kill(-check, syscall.SIGKILL)
		}
		os.Remove(h.root + "/run/check.pid")
	}
	for _, ended := range running {
		<-ended
	}
}

// Trace has later SSH sessions log each command with its arguments, to the file that it returns.
func (h *Host) Trace() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tracing = true
	return h.root + ".trace"
}
