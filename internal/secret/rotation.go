package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"filippo.io/age"
)

// Stage is how far a change of the fleet key has come. Each stage is one commit of the file,
// and controllers that are one stage apart can work side by side if both have the new key.
type Stage int

// The stages, in order. From Offered on, the new key opens the old one, and so all that the old one opens.
const (
	Settled   Stage = iota
	Offered         // either key is the fleet's, and whatever is made gets the old one
	Switching       // only the new key is the fleet's, and a host may still prove itself with the old one
)

// Stage tells whether the key is being changed.
func (f *File) Stage() Stage {
	switch {
	case f.Next != "":
		return Offered
	case f.Switching:
		return Switching
	}
	return Settled
}

// Unlock returns the key as this fleet uses it: the file's own first, with all that came before it.
func (f *File) Unlock(key *Key) (*Key, error) {
	former := f.formerKeys(key)
	all := key.With(&Key{identities: former})
	own := all.find(f.Recipient)
	switch {
	case own == nil && len(f.Former) > 0:
		return nil, fmt.Errorf("%s is not the key of this fleet, whose key has been rotated: set it to what `clawup key` prints for whoever did that", KeyVariable)
	case own == nil:
		return nil, fmt.Errorf("%s is not the key of this fleet: set it to the key whose recipient is in %s", KeyVariable, FileName)
	}
	unlocked := (&Key{identities: []*age.X25519Identity{own}}).With(all)
	unlocked.former = slices.DeleteFunc(former, func(k *age.X25519Identity) bool { return k.String() == own.String() })
	if f.Stage() == Offered {
		unlocked.peer = all.find(f.Next)
	} else if f.Stage() == Switching && len(unlocked.former) > 0 {
		unlocked.peer = unlocked.former[0]
	}
	return unlocked, nil
}

// formerKeys returns those that key leads to, newest first. Each is sealed with the one that came after it.
func (f *File) formerKeys(key *Key) (former []*age.X25519Identity) {
	for _, entry := range slices.Backward(f.Former) {
		sealed, _ := base64.StdEncoding.DecodeString(entry) // what is damaged does not open
		for _, later := range slices.Concat(former, key.identities) {
			plain, _ := f.sealer(later).Open(nil, nil, sealed, nil)
			if earlier, err := age.ParseX25519Identity(string(plain)); err == nil {
				former = append(former, earlier)
				break
			}
		}
	}
	return former
}

// sealer is not age, with which anyone who can open a pull request could give the fleet a former key of their own.
func (f *File) sealer(key *age.X25519Identity) cipher.AEAD {
	block, _ := aes.NewCipher(rootOf(key, f.FleetID).derive("former")) // neither call fails for 32 bytes
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// Offer begins a rotation to next.
func (f *File) Offer(key, next *Key) error {
	key, err := f.Unlock(key)
	if err != nil {
		return err
	} else if f.Stage() != Settled {
		return errors.New("a rotation is under way already")
	}
	sealed := f.sealer(next.identities[0]).Seal(nil, nil, []byte(key.Reveal()), nil)
	f.Next, f.Former = next.Recipient(), append(f.Former, base64.StdEncoding.EncodeToString(sealed))
	return nil
}

// ErrNoNextKey means that the key is only the one that a rotation replaces.
var ErrNoNextKey = errors.New("the new key is missing")

// Switch makes the offered key the fleet's only one. After an error the file must not be written.
func (f *File) Switch(key *Key) error {
	if key.find(f.Next) == nil {
		return ErrNoNextKey
	}
	old := f.Recipient
	if (&Key{identities: f.formerKeys(key)}).find(old) == nil {
		return fmt.Errorf("the last entry of former in %s is damaged; restore it from Git history", FileName)
	}
	f.Recipient, f.Next, f.Switching = f.Next, "", true
	return f.encryptAgain(key)
}

// Settle ends a rotation, once no host has the old key. A branch from before it may have brought a value for that key.
func (f *File) Settle(key *Key) error {
	key, err := f.Unlock(key)
	if err != nil {
		return err
	}
	f.Switching = false
	for _, name := range f.Names() {
		if _, opens := f.decrypt(name, key.identities[1:]); opens {
			return f.encryptAgain(key)
		}
	}
	return nil
}

func (f *File) encryptAgain(key *Key) error {
	for _, name := range f.Names() {
		value, _, err := f.Get(name, key)
		if err == nil {
			err = f.Set(name, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
