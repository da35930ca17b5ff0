package host

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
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

// connect logs in if the server holds one of the keys, and returns which.
func (t Target) connect(ctx context.Context, keys ...ed25519.PrivateKey) (client *ssh.Client, held ed25519.PrivateKey, err error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn, err := t.Dial(ctx, "tcp", t.Address)
	if err != nil {
		return nil, nil, fmt.Errorf("connecting to %s: %w", t.Address, err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	sshConn, channels, requests, err := ssh.NewClientConn(conn, t.Address, &ssh.ClientConfig{
		User:              deployUser,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signer(t.Deploy))},
		HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
		HostKeyCallback: func(_ string, _ net.Addr, offered ssh.PublicKey) error {
			for _, key := range keys {
				if bytes.Equal(offered.Marshal(), signer(key).PublicKey().Marshal()) {
					if held == nil { // this runs again at each later key exchange
						held = key
					}
					return nil
				}
			}
			return ErrWrongKey
		},
	})
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, nil, fmt.Errorf("logging in to %s: %w", t.Address, err)
	}
	return ssh.NewClient(sshConn, channels, requests), held, nil
}

// ReplaceBootKey gives the machine its lasting key, unless it has that already. Nothing else travels under the boot key.
func (t Target) ReplaceBootKey(ctx context.Context, boot ed25519.PrivateKey) error {
	client, held, err := t.connect(ctx, t.HostKey, boot)
	if err != nil {
		return err
	}
	defer client.Close()
	if held.Equal(t.HostKey) {
		return nil
	}
	s, err := Start(ctx, sshLink{client}, Look)
	if err != nil {
		return err
	}
	_, err = s.run(ctx, step{script: "host-key", args: []string{AuthorizedKey(t.HostKey)}, input: []byte(privatePEM(t.HostKey)), limit: longStep})
	return err
}

// Open starts a session with a machine that has its lasting key. ctx bounds only the start.
func (t Target) Open(ctx context.Context, intent Intent) (*Session, error) {
	client, _, err := t.connect(ctx, t.HostKey)
	if err != nil {
		return nil, err
	}
	return Start(ctx, sshLink{client}, intent)
}

type sshLink struct{ client *ssh.Client }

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
	return shell, session.Start("sudo -n bash -c '" + Bootstrap + "'")
}

func (l sshLink) DialGateway(ctx context.Context) (net.Conn, error) {
	return l.client.DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", release.GatewayPort))
}
