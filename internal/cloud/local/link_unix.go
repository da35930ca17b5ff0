//go:build linux || darwin

package local

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/clawup/clawup/internal/host"
)

// inherited is all that the scripts and the gateway get of the controller's environment, besides PATH.
var inherited = []string{"LANG", "TZ"}

// link runs the host's scripts in its folder, as the user.
type link struct {
	root, gateway string
	tools         tools
	open          context.Context
	close         context.CancelFunc
}

func newLink(root, gateway string) (host.Link, error) {
	tools, err := findTools(runtime.GOOS, os.Getenv("PATH"), homebrewPrefixes())
	if err != nil {
		return nil, err
	}
	open, closeLink := context.WithCancel(context.Background())
	return &link{root, gateway, tools, open, closeLink}, nil
}

func (l *link) Close() { l.close() }

func (l *link) bash(program string) *exec.Cmd {
	cmd := exec.Command(l.tools.bash, "--norc", "-c", program)
	cmd.Dir = "/"
	cmd.Env = []string{"CLAWUP_LOCAL=1", "PATH=" + l.tools.path, "CLAWUP_ROOT=" + l.root, "HOME=" + filepath.Join(l.root, "var/lib/clawup/home")}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return cmd
}

func (l *link) Shell() (*host.Shell, error) {
	if err := l.open.Err(); err != nil {
		return nil, net.ErrClosed
	}
	cmd := l.bash(host.Bootstrap)
	// As under sshd, a shell is not interrupted with its controller: it finds its pipes closed, and settles what it began.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The command's own pipe for output would be closed by its Wait, perhaps before the last read.
	out, outEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer outEnd.Close()
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = outEnd, &stderr, time.Second
	in, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, out.Close())
	}
	context.AfterFunc(l.open, func() {
		in.Close()
		out.Close()
	})
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	return &host.Shell{In: in, Out: out, Wait: func() (string, error) {
		select {
		case err := <-ended:
			return stderr.String(), err
		case <-l.open.Done():
		}
		// A shell that is in the middle of a step goes on by itself.
		select {
		case err := <-ended:
			return stderr.String(), err
		case <-time.After(time.Second):
			return "", net.ErrClosed
		}
	}}, nil
}

// DialGateway refuses while the host has no supervisor, since whatever has the port then is not to be sent the token.
func (l *link) DialGateway(ctx context.Context) (net.Conn, error) {
	lock, err := os.Open(filepath.Join(l.root, "run/gateway.lock"))
	if err == nil {
		err = syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
		lock.Close()
	}
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrStopped
	}
	return new(net.Dialer).DialContext(ctx, "tcp", l.gateway)
}
