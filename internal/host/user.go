package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Tailscale SSH may hold a login until the user has followed a link.
const userLoginTimeout = 3 * time.Minute

// Why a UserLogin failed, where another address or user may do better.
var (
	ErrNoAnswer = errors.New("no answer")
	ErrRefused  = errors.New("the login was refused")
)

// UserKeys is what the user's own ssh logs in with, and the servers that it knows.
type UserKeys struct {
	signers []ssh.Signer
	known   *knownhosts.HostKeyDB
	agent   net.Conn
}

// LoadUserKeys takes the given key files, the keys of the ssh-agent at the socket, and the usual files under home.
func LoadUserKeys(home, socket string, files []string) (*UserKeys, error) {
	k := &UserKeys{}
	for _, file := range files {
		signer, err := readKey(file)
		if err != nil {
			return nil, fmt.Errorf("reading the SSH key %s: %w; a key with a passphrase goes into ssh-agent, with ssh-add", file, err)
		}
		k.signers = append(k.signers, signer)
	}
	var lists []string
	if list := filepath.Join(home, ".ssh", "known_hosts"); !missing(list) {
		lists = append(lists, list)
	}
	var err error
	if k.known, err = knownhosts.NewDB(lists...); err != nil {
		return nil, err
	}
	// Like ssh, pass over an agent or a usual file that cannot be used.
	if k.agent, err = net.Dial("unix", socket); err == nil {
		held, _ := agent.NewClient(k.agent).Signers()
		k.signers = append(k.signers, held...)
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if signer, err := readKey(filepath.Join(home, ".ssh", name)); err == nil {
			k.signers = append(k.signers, signer)
		}
	}
	return k, nil
}

func missing(file string) bool {
	_, err := os.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}

func readKey(file string) (ssh.Signer, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return ssh.ParsePrivateKey(data)
}

// Close ends the connection to the ssh-agent.
func (k *UserKeys) Close() {
	if k.agent != nil {
		k.agent.Close()
	}
}

// UnknownKeyError is a server that known_hosts does not list. Nothing was sent to it.
type UnknownKeyError struct {
	Address     string
	Fingerprint string
}

func (e *UnknownKeyError) Error() string {
	return fmt.Sprintf("%s has the host key %s, which known_hosts does not list", e.Address, e.Fingerprint)
}

// UserLogin is a login with the user's own keys, to a server that clawup did not make.
type UserLogin struct {
	User, Address string
	Keys          *UserKeys
	Dial          func(ctx context.Context, network, address string) (net.Conn, error)
	Trusted       string       // the fingerprint of a host key that the user has accepted
	Banner        func(string) // hears what the server says before the login; may be nil
}

func (l UserLogin) String() string { return l.User + "@" + strings.TrimSuffix(l.Address, ":22") }

func (l UserLogin) connect(ctx context.Context) (Link, error) {
	dialCtx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn, err := l.Dial(dialCtx, "tcp", l.Address)
	if err != nil {
		return nil, fmt.Errorf("%w from %s: %w", ErrNoAnswer, l.Address, cmp.Or(ctx.Err(), err))
	}
	ctx, cancel = context.WithTimeout(ctx, userLoginTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	sshConn, channels, requests, err := ssh.NewClientConn(conn, l.Address, &ssh.ClientConfig{
		User:              l.User,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(l.Keys.signers...)},
		HostKeyAlgorithms: l.Keys.known.HostKeyAlgorithms(l.Address),
		HostKeyCallback:   l.checkKey,
		BannerCallback: func(text string) error {
			if l.Banner != nil {
				l.Banner(text)
			}
			return nil
		},
	})
	if !stop() {
		err = ctx.Err()
	}
	if err == nil {
		return sshLink{client: ssh.NewClient(sshConn, channels, requests), root: true}, nil // the script finds its own way to ubuntu
	}
	conn.Close()
	if strings.Contains(err.Error(), "unable to authenticate") { // the library has no type for it
		err = ErrRefused
	}
	return nil, fmt.Errorf("logging in as %s: %w", l, err)
}

func (l UserLogin) checkKey(address string, _ net.Addr, key ssh.PublicKey) error {
	err := l.Keys.known.HostKeyCallback()(address, &net.TCPAddr{}, key) // the peer may be a proxy
	switch fingerprint := ssh.FingerprintSHA256(key); {
	case knownhosts.IsHostKeyChanged(err):
		return fmt.Errorf("its host key %s is not the one in known_hosts; if the server was rebuilt, remove the old key with ssh-keygen -R", fingerprint)
	case !knownhosts.IsHostUnknown(err):
		return err
	case fingerprint != l.Trusted:
		return &UnknownKeyError{address, fingerprint}
	}
	return nil
}
