package host

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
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

// ErrKeyRefused means that the SSH server let none of the login's keys in.
var ErrKeyRefused = errors.New("the SSH server refused the deploy key")

// Target is a machine and the keys that each side proves itself with.
type Target struct {
	Address string
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	Deploy  ed25519.PrivateKey
	HostKey ed25519.PrivateKey
	// Around a rotation of the fleet key, the machine may have one of these instead.
	SpareDeploy, SpareHostKeys []ed25519.PrivateKey
}

// Login is a way to log in to an SSH server.
type Login struct {
	Address string
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	User    string // root, or one with sudo and no password for it
	Key     ed25519.PrivateKey
	Spare   []ed25519.PrivateKey // tried after Key
}

func (t Target) login() Login {
	return Login{Address: t.Address, Dial: t.Dial, User: deployUser, Key: t.Deploy, Spare: t.SpareDeploy}
}

// connect returns 0 if the machine has its own host key, and more if it has one of the others.
func (t Target) connect(ctx context.Context, others []ed25519.PrivateKey) (Link, int, error) {
	keys := []ssh.PublicKey{signer(t.HostKey).PublicKey()}
	for _, key := range others {
		keys = append(keys, signer(key).PublicKey())
	}
	return t.login().connect(ctx, keys...)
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
	signers := []ssh.Signer{signer(l.Key)}
	for _, key := range l.Spare {
		signers = append(signers, signer(key))
	}
	var first sync.Once // the callback runs again at each later key exchange
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	sshConn, channels, requests, err := ssh.NewClientConn(conn, l.Address, &ssh.ClientConfig{
		User:              l.User,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signers...)},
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
	} else if err != nil && strings.Contains(err.Error(), "unable to authenticate") { // the library has no type for this
		err = ErrKeyRefused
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
func (t Target) ReplaceBootKey(ctx context.Context, boot ...ed25519.PrivateKey) error {
	_, err := t.replaceHostKey(ctx, slices.Concat(boot, t.SpareHostKeys))
	return err
}

func (t Target) replaceHostKey(ctx context.Context, others []ed25519.PrivateKey) (changed bool, err error) {
	link, held, err := t.connect(ctx, others)
	if err != nil {
		return false, err
	}
	defer link.Close()
	if held == 0 {
		return false, nil
	}
	s, err := Start(ctx, link, Look)
	if err != nil {
		return false, err
	}
	_, err = s.run(ctx, step{script: "host-key", args: []string{AuthorizedKey(t.HostKey)}, input: []byte(privatePEM(t.HostKey)), limit: longStep})
	return true, err
}

// Open starts a session with a machine that has its lasting key. ctx bounds only the start.
func (t Target) Open(ctx context.Context, intent Intent) (*Session, error) {
	link, _, err := t.connect(ctx, t.SpareHostKeys)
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
