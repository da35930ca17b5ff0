// Package secret holds the fleet key, the values that it protects, and the means to keep them out of output.
package secret

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"filippo.io/age"
)

// KeyVariable is the environment variable that holds the fleet key.
const KeyVariable = "CLAWUP_KEY"

// Key is the fleet key, an age identity.
type Key struct{ identity *age.X25519Identity }

// GenerateKey makes a new fleet key.
func GenerateKey() (*Key, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, fmt.Errorf("generating a fleet key: %w", err)
	}
	return &Key{identity}, nil
}

// ParseKey reads a key by itself or as age-keygen writes it, with comments.
func ParseKey(text string) (*Key, error) {
	// The parser's own error can quote the key.
	identities, err := age.ParseIdentities(strings.NewReader(strings.TrimSpace(text)))
	if err == nil && len(identities) == 1 {
		if identity, ok := identities[0].(*age.X25519Identity); ok {
			return &Key{identity}, nil
		}
	}
	return nil, errors.New(KeyVariable + " is not a fleet key: it must be the one line that starts with AGE-SECRET-KEY-1")
}

// Reveal returns the key in the form that ParseKey reads.
func (k *Key) Reveal() string { return k.identity.String() }

// Recipient is the public half, to which values are encrypted.
func (k *Key) Recipient() string { return k.identity.Recipient().String() }

// Keyring derives the credentials of one fleet. Hosts store them, so a derivation must never change.
type Keyring struct{ root []byte }

// Keyring returns the credentials of the fleet with this id.
func (k *Key) Keyring(fleetID string) Keyring {
	root, err := hkdf.Extract(sha256.New, []byte(k.Reveal()), []byte(fleetID))
	if err != nil {
		panic(err) // only for a secret shorter than an age key
	}
	return Keyring{root}
}

// DeployKey logs the controller in to every host.
func (r Keyring) DeployKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(r.derive("deploy")) }

// HostKey is a host's lasting SSH key.
func (r Keyring) HostKey(host string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(r.derive("host", host))
}

// BootKey is the SSH key that one machine boots with. User data exposes it, so each machine has its own nonce.
func (r Keyring) BootKey(host, nonce string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(r.derive("boot", host, nonce))
}

// GatewayToken authenticates the controller to a host's gateway.
func (r Keyring) GatewayToken(host string) string {
	return hex.EncodeToString(r.derive("gateway", host))
}

// Stamp identifies a value without letting anyone who lacks the key test a guess at it.
func (r Keyring) Stamp(value string) string { return hex.EncodeToString(r.derive("stamp", value)[:16]) }

func (r Keyring) derive(purpose ...string) []byte {
	mac := hmac.New(sha256.New, r.root)
	mac.Write([]byte("clawup/v1\x00" + strings.Join(purpose, "\x00")))
	return mac.Sum(nil)
}
