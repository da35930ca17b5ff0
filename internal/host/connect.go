package host

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clawup/clawup/internal/release"
)

const (
	deployUser       = "clawup"
	handshakeTimeout = 20 * time.Second
)

// ErrWrongKey means that what answered at a host's address does not hold the host's key.
var ErrWrongKey = errors.New("the SSH server does not hold this host's key")

// Target is a machine and the keys that each side proves itself with.
type Target struct {
	Address string
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	Deploy  ed25519.PrivateKey
	HostKey ed25519.PrivateKey
}

// Login is a way to log in to an SSH server.
type Login struct {
	Address string
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	User    string // root, or one with sudo and no password for it
	Key     ed25519.PrivateKey
}

func (t Target) login() Login {
	return Login{Address: t.Address, Dial: t.Dial, User: deployUser, Key: t.Deploy}
}

// Connect logs in if the server holds the host key. ctx bounds only the login.
func (l Login) Connect(ctx context.Context, hostKey ssh.PublicKey) (Link, error) {
	link, _, err := l.connect(ctx, hostKey)
	return link, err
}

// connect logs in if the server holds one of the keys, which are of one type, and returns the index of that key.
func (l Login) connect(ctx context.Context, keys ...ssh.PublicKey) (link Link, held int, err error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn, err := l.Dial(ctx, "tcp", l.Address)
	if err != nil {
		return nil, 0, fmt.Errorf("connecting to %s: %w", l.Address, err)
	}
	algorithms := []string{keys[0].Type()}
	if keys[0].Type() == ssh.KeyAlgoRSA {
		algorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	var first sync.Once // the callback runs again at each later key exchange
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	sshConn, channels, requests, err := ssh.NewClientConn(conn, l.Address, &ssh.ClientConfig{
		User:              l.User,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signer(l.Key))},
		HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(_ string, _ net.Addr, offered ssh.PublicKey) error {
			i := slices.IndexFunc(keys, func(key ssh.PublicKey) bool { return bytes.Equal(offered.Marshal(), key.Marshal()) })
			if i < 0 {
				return ErrWrongKey
			}
			first.Do(func() { held = i })
			return nil
		},
	})
	if !stop() {
		err = ctx.Err()
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && mismatch.What == "host key" {
		err = ErrWrongKey
	}
	if err != nil {
		conn.Close()
		return nil, 0, fmt.Errorf("logging in to %s: %w", l.Address, err)
	}
	return sshLink{ssh.NewClient(sshConn, channels, answerNotices(sshConn, requests)), l.User == "root"}, held, nil
}

// answerNotices passes on the requests that want a reply, and sends a packet for each of the others. After a login sshd
// sends such a notice, and then nothing until TCP has acknowledged it, which takes 40 ms if there is nothing to send.
func answerNotices(conn ssh.Conn, requests <-chan *ssh.Request) <-chan *ssh.Request {
	rest := make(chan *ssh.Request)
	go func() {
		defer close(rest)
		for request := range requests {
			if request.WantReply {
				rest <- request
			} else {
				_, _, _ = conn.SendRequest("keepalive@openssh.com", false, nil) // a lost connection shows in the session
			}
		}
	}()
	return rest
}

// ReplaceBootKey gives the machine its lasting key, unless it has that already. Nothing else travels under the boot key.
func (t Target) ReplaceBootKey(ctx context.Context, boot ed25519.PrivateKey) error {
	link, held, err := t.login().connect(ctx, signer(t.HostKey).PublicKey(), signer(boot).PublicKey())
	if err != nil {
		return err
	}
	defer link.Close()
	if held == 0 {
		return nil
	}
	s, err := Start(ctx, link, Look)
	if err != nil {
		return err
	}
	_, err = s.run(ctx, step{script: "host-key", args: []string{AuthorizedKey(t.HostKey)}, input: []byte(privatePEM(t.HostKey)), limit: longStep})
	return err
}

// Open starts a session with a machine that has its lasting key. ctx bounds only the start.
func (t Target) Open(ctx context.Context, intent Intent) (*Session, error) {
	link, err := t.login().Connect(ctx, signer(t.HostKey).PublicKey())
	if err != nil {
		return nil, err
	}
	return Start(ctx, link, intent)
}

type sshLink struct {
	client *ssh.Client
	root   bool // the machine may then have no sudo
}

func (l sshLink) Close() { l.client.Close() }

func (l sshLink) Shell() (*Shell, error) {
	session, err := l.client.NewSession()
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	session.Stderr = &stderr
	shell := &Shell{In: must(session.StdinPipe()), Out: must(session.StdoutPipe()), Wait: func() (string, error) {
		err := session.Wait()
		return stderr.String(), err
	}}
	command := "bash -c '" + Bootstrap + "'"
	if !l.root {
		command = "sudo -n " + command
	}
	return shell, session.Start(command)
}

func (l sshLink) DialGateway(ctx context.Context) (net.Conn, error) {
	return l.client.DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", release.GatewayPort))
}
