// Package secret holds the fleet key, the values that it protects, and the means to keep them out of output.
package secret

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"filippo.io/age"
)

// KeyVariable is the environment variable that holds the fleet key.
const KeyVariable = "CLAWUP_KEY"

// Key is the fleet key, an age identity. Around a rotation it is several, of which the first is used to make things.
type Key struct {
	identities []*age.X25519Identity

	// File.Unlock sets these.
	former []*age.X25519Identity // newest first
	peer   *age.X25519Identity   // the other key of a rotation that is under way
}

// GenerateKey makes a new fleet key.
func GenerateKey() (*Key, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, fmt.Errorf("generating a fleet key: %w", err)
	}
	return &Key{identities: []*age.X25519Identity{identity}}, nil
}

var errNoKey = errors.New(KeyVariable + " is not a fleet key: it must be what `clawup key` prints, which starts with AGE-SECRET-KEY-1")

// ParseKey reads keys with commas or line ends between them, or as age-keygen writes them, with comments.
func ParseKey(text string) (*Key, error) {
	key := &Key{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
			identity, err := age.ParseX25519Identity(word)
			if err != nil {
				return nil, errNoKey // the parser's own error can quote the key
			}
			key.identities = append(key.identities, identity)
		}
	}
	if key.identities == nil {
		return nil, errNoKey
	}
	return key, nil
}

// Reveal returns the first key in the form that ParseKey reads.
func (k *Key) Reveal() string { return k.identities[0].String() }

// RevealAll is Reveal for each of the keys.
func (k *Key) RevealAll() (texts []string) {
	for _, identity := range k.identities {
		texts = append(texts, identity.String())
	}
	return texts
}

// Recipient is the public half of the first key, to which values are encrypted.
func (k *Key) Recipient() string { return k.identities[0].Recipient().String() }

// Each returns the keys one by one.
func (k *Key) Each() (keys []*Key) {
	for _, identity := range k.identities {
		keys = append(keys, &Key{identities: []*age.X25519Identity{identity}})
	}
	return keys
}

// Only returns the key of a recipient, or nil if it is none of these.
func (k *Key) Only(recipient string) *Key {
	if identity := k.find(recipient); identity != nil {
		return &Key{identities: []*age.X25519Identity{identity}}
	}
	return nil
}

// With returns these keys and then the others. Either may be nil.
func (k *Key) With(others *Key) *Key {
	if k == nil {
		return others
	} else if others == nil {
		return k
	}
	all := &Key{identities: slices.Clone(k.identities)}
	for _, identity := range others.identities {
		if all.find(identity.Recipient().String()) == nil {
			all.identities = append(all.identities, identity)
		}
	}
	return all
}

// Identities are all the keys, to decrypt with.
func (k *Key) Identities() (all []age.Identity) {
	for _, identity := range k.identities {
		all = append(all, identity)
	}
	return all
}

func (k *Key) find(recipient string) *age.X25519Identity {
	for _, identity := range k.identities {
		if identity.Recipient().String() == recipient {
			return identity
		}
	}
	return nil
}
