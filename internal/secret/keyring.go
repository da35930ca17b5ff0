package secret

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"filippo.io/age"
)

// An SSH server ends a login after six keys.
const mostFormer = 4

// Keyring derives the credentials of one fleet. Hosts store them, so a derivation must never change.
type Keyring struct {
	root, stamps root
	peer         root // nil unless a rotation is under way
	former       []root
}

type root []byte

func rootOf(key *age.X25519Identity, fleetID string) root {
	r, err := hkdf.Extract(sha256.New, []byte(key.String()), []byte(fleetID))
	if err != nil {
		panic(err) // only for a secret shorter than an age key
	}
	return r
}

func (r root) derive(purpose ...string) []byte {
	mac := hmac.New(sha256.New, r)
	mac.Write([]byte("clawup/v1\x00" + strings.Join(purpose, "\x00")))
	return mac.Sum(nil)
}

// Keyring returns the credentials of the fleet with this id. Take the key from File.Unlock.
func (k *Key) Keyring(fleetID string) Keyring {
	r := Keyring{root: rootOf(k.identities[0], fleetID)}
	r.stamps = r.root
	for _, key := range k.former {
		if r.stamps = rootOf(key, fleetID); len(r.former) < mostFormer {
			r.former = append(r.former, r.stamps)
		}
	}
	if k.peer != nil {
		r.peer = rootOf(k.peer, fleetID)
	}
	return r
}

// Trusted lists the keyrings with which a host may prove itself: this one, and during a rotation the other.
func (r Keyring) Trusted() []Keyring {
	if r.peer == nil {
		return []Keyring{r}
	}
	return []Keyring{r, {root: r.peer}}
}

// Former lists the keyrings that a rotation has replaced, newest first.
func (r Keyring) Former() (former []Keyring) {
	for _, earlier := range r.former {
		former = append(former, Keyring{root: earlier})
	}
	return former
}

// all lists each that a host may still ask for. To offer one gives nothing away.
func (r Keyring) all() []Keyring {
	if len(r.former) > 0 && hmac.Equal(r.peer, r.former[0]) {
		r.peer = nil
	}
	return append(r.Trusted(), r.Former()...)
}

// DeployKey logs the controller in to every host.
func (r Keyring) DeployKey() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(r.root.derive("deploy"))
}

// SpareDeployKeys log in to a host that a rotation has not reached yet, or has reached before this controller.
func (r Keyring) SpareDeployKeys() []ed25519.PrivateKey { return deployKeys(r.all()[1:]) }

// FormerDeployKeys are those that no host should admit.
func (r Keyring) FormerDeployKeys() []ed25519.PrivateKey { return deployKeys(r.Former()) }

func deployKeys(rings []Keyring) (keys []ed25519.PrivateKey) {
	for _, ring := range rings {
		keys = append(keys, ring.DeployKey())
	}
	return keys
}

// HostKey is a host's lasting SSH key.
func (r Keyring) HostKey(host string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(r.root.derive("host", host))
}

// BootKey is the SSH key that one machine boots with. User data exposes it, so each machine has its own nonce.
func (r Keyring) BootKey(host, nonce string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(r.root.derive("boot", host, nonce))
}

// GatewayToken is the one that a host's gateway is given. To log in, use GatewayTokens.
func (r Keyring) GatewayToken(host string) string {
	return hex.EncodeToString(r.root.derive("gateway", host))
}

// GatewayTokens lists each that a host's gateway may have, the likeliest first.
func (r Keyring) GatewayTokens(host string) (tokens []string) {
	for _, ring := range r.all() {
		tokens = append(tokens, ring.GatewayToken(host))
	}
	return tokens
}

// Stamp identifies a value without letting anyone who lacks the key test a guess at it.
// It stays with the fleet's first key, or a rotation would look like a change to every secret and variable.
func (r Keyring) Stamp(value string) string {
	return hex.EncodeToString(r.stamps.derive("stamp", value)[:16])
}
