package secret

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/yamlfile"
)

// FileName is the file beside the manifest that holds a fleet's id and its encrypted values.
const FileName = "secrets.yaml"

const fileVersion = 1

// MaxValueSize is the longest value that Set takes, in bytes.
const MaxValueSize = 64 << 10

var (
	fleetID   = regexp.MustCompile(`^[a-z0-9]{8,32}$`)
	validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// ValidName reports whether name can name a secret or an environment variable.
func ValidName(name string) bool { return validName.MatchString(name) }

// File is the content of secrets.yaml.
type File struct {
	Version   int               `yaml:"version" required:"true"`
	FleetID   string            `yaml:"fleet" required:"true"`
	Recipient string            `yaml:"recipient" required:"true"`
	Next      string            `yaml:"next"`                // the recipient that a rotation offers
	Switching bool              `yaml:"switching"`           // a host may still have the last of the former keys
	Former    []string          `yaml:"former"`              // oldest first, each sealed with the key after it
	Secrets   map[string]string `yaml:"secrets" long:"true"` // by name: age ciphertext, in base64
}

// NewFile starts a fleet, with a new id.
func NewFile(key *Key) *File {
	id := make([]byte, 8)
	rand.Read(id)
	return &File{Version: fileVersion, FleetID: hex.EncodeToString(id), Recipient: key.Recipient()}
}

// ParseFile reads secrets.yaml. It returns nil if it reported an error.
func ParseFile(name string, data []byte, problems *problem.List) *File {
	var found problem.List
	defer func() { *problems = append(*problems, found...) }()
	doc := yamlfile.Parse(name, data, &found)
	if doc == nil {
		return nil
	}
	var f File
	doc.Decode(&f, &found)
	at := doc.Root()
	if f.Version > fileVersion {
		found = nil
		found.Errorf(at.In("version").Position(), "a newer clawup wrote this file (format %d); upgrade clawup", f.Version)
		return nil
	}
	if f.FleetID != "" && !fleetID.MatchString(f.FleetID) {
		found.Errorf(at.In("fleet").Position(), "this is not a fleet id; restore the line from Git history")
	}
	for key, recipient := range map[string]string{"recipient": f.Recipient, "next": f.Next} {
		if _, err := age.ParseX25519Recipient(recipient); recipient != "" && err != nil {
			found.Errorf(at.In(key).Position(), "this is not an age recipient; restore the line from Git history")
		}
	}
	for name, value := range f.Secrets {
		sealed, err := base64.StdEncoding.DecodeString(value)
		if !ValidName(name) {
			found.Errorf(at.In("secrets", name).Position(), "%q is not a secret's name; use letters, digits and underscores", name)
		} else if err != nil || !bytes.HasPrefix(sealed, []byte("age-encryption.org/")) {
			found.Errorf(at.In("secrets", name).Position(), "%s is not encrypted; remove the line and run `clawup secrets set %s`", name, name)
		}
	}
	if found.Failed() {
		return nil
	}
	return &f
}

// Names lists the secrets, sorted.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.Secrets)) }

// Set encrypts a value. It needs no key, so anyone who can open a pull request can add a secret.
func (f *File) Set(name, value string) error {
	switch {
	case !ValidName(name):
		return fmt.Errorf("a secret's name is letters, digits and underscores, such as ANTHROPIC_API_KEY")
	case value == "":
		return fmt.Errorf("the value for %s is empty", name)
	case len(value) > MaxValueSize:
		return fmt.Errorf("the value for %s is longer than the limit of %d KiB", name, MaxValueSize>>10)
	}
	// Never to Next, which anyone can add with no apply noticing. A true next key opens this one, through Former.
	recipient, err := age.ParseX25519Recipient(f.Recipient)
	if err != nil {
		return fmt.Errorf("reading the recipient in %s: %w", FileName, err)
	}
	// The name is sealed in, so that nobody can obtain a value by copying its ciphertext under another name.
	sealed, err := age.EncryptReader(strings.NewReader(name+"="+value), recipient)
	if err != nil {
		return fmt.Errorf("encrypting %s: %w", name, err)
	}
	data, err := io.ReadAll(sealed)
	if err != nil {
		return fmt.Errorf("encrypting %s: %w", name, err)
	}
	if f.Secrets == nil {
		f.Secrets = map[string]string{}
	}
	f.Secrets[name] = base64.StdEncoding.EncodeToString(data)
	return nil
}

// Get decrypts a value. The result is false if the file has none of that name.
func (f *File) Get(name string, key *Key) (string, bool, error) {
	if _, ok := f.Secrets[name]; !ok {
		return "", false, nil
	}
	value, opens := f.decrypt(name, key.identities)
	if !opens {
		value, opens = f.decrypt(name, f.formerKeys(key))
	}
	if !opens {
		return "", false, fmt.Errorf("%s in %s is damaged, renamed or for another key; run `clawup secrets set %s`", name, FileName, name)
	}
	return value, true, nil
}

func (f *File) decrypt(name string, keys []*age.X25519Identity) (value string, opens bool) {
	var plain []byte
	r, err := age.Decrypt(base64.NewDecoder(base64.StdEncoding, strings.NewReader(f.Secrets[name])), (&Key{identities: keys}).Identities()...)
	if err == nil {
		plain, err = io.ReadAll(r)
	}
	value, named := strings.CutPrefix(string(plain), name+"=")
	return value, err == nil && named
}

// Marshal writes the file with a blank line between values, so that Git merges changes to neighbours.
func (f *File) Marshal() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "# Written by `clawup secrets`. Safe to commit: only %s opens the values.\n", KeyVariable)
	fmt.Fprintf(&b, "version: %d\nfleet: %q\nrecipient: %s\n", f.Version, f.FleetID, f.Recipient)
	switch f.Stage() {
	case Offered:
		fmt.Fprintf(&b, "next: %s\n", f.Next)
	case Switching:
		b.WriteString("switching: true\n")
	}
	if len(f.Former) > 0 {
		fmt.Fprintf(&b, "former:\n  - %s\n", strings.Join(f.Former, "\n  - "))
	}
	b.WriteString("secrets:\n")
	for _, name := range f.Names() {
		fmt.Fprintf(&b, "\n  %s: %s\n", name, f.Secrets[name])
	}
	return b.Bytes()
}

// CheckKey fails unless key is the fleet's.
func (f *File) CheckKey(key *Key) error {
	_, err := f.Unlock(key)
	return err
}
