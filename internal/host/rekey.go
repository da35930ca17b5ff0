package host

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Rekey leaves the machine with its own host key, and with none of the former deploy keys.
// It fails with ErrWrongKey until the SSH server has taken the new host key in, and is then to be called again.
func (t Target) Rekey(ctx context.Context, former []ed25519.PrivateKey) (changed bool, err error) {
	if changed, err = t.replaceHostKey(ctx, t.SpareHostKeys); err != nil {
		return changed, err
	}
	revoked, err := t.login().Revoke(ctx, signer(t.HostKey).PublicKey(), former)
	return changed || revoked, err
}

// Revoke puts l.Key in the place of the former keys. They go only once it has logged in, and it then proves that they do not.
func (l Login) Revoke(ctx context.Context, hostKey ssh.PublicKey, former []ed25519.PrivateKey) (changed bool, err error) {
	if len(former) == 0 {
		return false, nil
	}
	old := l
	old.Key, old.Spare, l.Spare = former[0], former[1:], nil
	link, err := old.Connect(ctx, hostKey)
	if errors.Is(err, ErrKeyRefused) {
		return false, l.try(ctx, hostKey)
	} else if err != nil {
		return false, err
	}
	s, err := Start(ctx, link, Look)
	if err != nil {
		return false, err
	}
	defer s.Close()
	args := []string{l.User}
	for _, key := range append([]ed25519.PrivateKey{l.Key}, former...) {
		args = append(args, strings.Fields(AuthorizedKey(key))[1])
	}
	if _, err = s.run(ctx, step{script: "logins", args: append([]string{"admit"}, args...)}); err != nil {
		return true, err
	}
	if err = l.try(ctx, hostKey); err != nil {
		return true, err
	}
	if _, err = s.run(ctx, step{script: "logins", args: append([]string{"revoke"}, args...)}); err != nil {
		return true, err
	}
	if err = old.try(ctx, hostKey); errors.Is(err, ErrKeyRefused) {
		return true, nil
	} else if err == nil {
		err = fmt.Errorf("the old deploy key still logs in as %s: remove %q from wherever its SSH server finds it", l.User, AuthorizedKey(former[0]))
	}
	return true, err
}

func (l Login) try(ctx context.Context, hostKey ssh.PublicKey) error {
	link, err := l.Connect(ctx, hostKey)
	if err == nil {
		link.Close()
	}
	return err
}

// SetToken puts the first token in the place of the others. A running gateway takes it in when it reloads its secrets.
func (s *Session) SetToken(ctx context.Context, tokens []string) (changed bool, err error) {
	told, err := s.run(ctx, step{script: "token", input: []byte(strings.Join(tokens, "\n") + "\n")})
	return told.last("changed") != "", err
}
