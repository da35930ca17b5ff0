package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// sshSession runs git-upload-pack on the remote. go-git's transport cannot be cancelled while it connects.
type sshSession struct {
	url *url.URL

	hangUp       func()
	in           io.Writer
	out          io.Reader
	capabilities []string
}

func (s *sshSession) list(ctx context.Context, prefixes []string) (map[string]plumbing.Hash, error) {
	client, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	command, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	var inErr, outErr error
	s.in, inErr = command.StdinPipe()
	s.out, outErr = command.StdoutPipe()
	stderr, err := command.StderrPipe()
	path := s.url.Path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	quoted := "'" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(path) + "'"
	if err := cmp.Or(inErr, outErr, err, command.Start("git-upload-pack "+quoted)); err != nil {
		return nil, err
	}
	l, err := readListing(s.out, prefixes)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		if said, _ := io.ReadAll(io.LimitReader(stderr, 1<<10)); len(said) > 0 { // with none, the first error says enough
			return nil, fmt.Errorf("%w (%w)", ErrDenied, remoteError(string(said)))
		}
	}
	s.capabilities = l.capabilities
	return l.refs, err
}

func (s *sshSession) connect(ctx context.Context) (*ssh.Client, error) {
	knownHosts, err := gitssh.NewKnownHostsDb()
	if err != nil {
		return nil, fmt.Errorf("reading known_hosts: %w", err)
	}
	keys, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil, fmt.Errorf("an SSH URL needs an SSH agent at SSH_AUTH_SOCK; start one, or use an https URL: %w", err)
	}
	defer keys.Close()

	host := s.url.Hostname()
	setting := func(key string) string { return gitssh.DefaultSSHConfig.Get(host, key) }
	address := net.JoinHostPort(cmp.Or(setting("Hostname"), host), cmp.Or(s.url.Port(), setting("Port"), defaultPorts["ssh"]))
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	ctx, s.hangUp = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() {
		conn.Close()
		keys.Close()
	})
	defer time.AfterFunc(connectTimeout, s.hangUp).Stop()
	c, channels, requests, err := ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		User:              cmp.Or(s.url.User.Username(), setting("User"), "git"),
		Auth:              []ssh.AuthMethod{ssh.PublicKeysCallback(agent.NewClient(keys).Signers)},
		HostKeyCallback:   knownHosts.HostKeyCallback(),
		HostKeyAlgorithms: knownHosts.HostKeyAlgorithms(address),
	})
	if err != nil {
		return nil, fmt.Errorf("%w; the host must be in known_hosts, and your key in the SSH agent", err)
	}
	return ssh.NewClient(c, channels, requests), nil
}

func (s *sshSession) download(_ context.Context, wants, haves []plumbing.Hash, limit int64, to io.Writer) error {
	request, err := downloadRequest(wants, haves, s.capabilities)
	if err != nil {
		return err
	}
	// A server that refuses the request hangs up early, and what it says then is the better error.
	_, err = io.WriteString(s.in, request)
	return cmp.Or(readPack(s.out, limit, to), err)
}

func (s *sshSession) close() {
	if s.hangUp != nil {
		s.hangUp()
	}
}
