// Package backup reads and writes the archive of a fleet's memory: a zip file, encrypted with age to the fleet key.
// It is a stored format, which docs/lifecycle.md describes.
package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/secret"
)

const (
	version   = 1
	indexName = "backup.json"
)

// Index lists what a backup holds.
type Index struct {
	Version int       `json:"version"`
	Taken   time.Time `json:"taken"`
	Hosts   []Host    `json:"hosts"`
}

// Host is the memory of one host.
type Host struct {
	Name   string     `json:"name"`
	File   string     `json:"file"`
	Agents []string   `json:"agents"`
	Cargo  host.Cargo `json:"cargo"`
}

// Writer writes a backup, one host after another.
type Writer struct {
	sealed io.WriteCloser
	zip    *zip.Writer
	index  Index
	files  int
}

// NewWriter starts a backup, which is whole only after Close.
func NewWriter(w io.Writer, key *secret.Key) (*Writer, error) {
	recipient, err := age.ParseX25519Recipient(key.Recipient())
	if err != nil {
		return nil, err
	}
	sealed, err := age.Encrypt(w, recipient)
	return &Writer{sealed: sealed, zip: zip.NewWriter(sealed), index: Index{Version: version, Taken: time.Now().UTC()}}, err
}

// Add stores what write writes. If that fails, the index leaves the host out.
func (w *Writer) Add(name string, agents []string, write func(io.Writer) (host.Cargo, error)) error {
	w.files++
	h := Host{Name: name, File: fmt.Sprintf("%d-%s.tar.gz", w.files, name), Agents: agents}
	file, err := w.zip.CreateHeader(&zip.FileHeader{Name: h.File, Method: zip.Store, Modified: w.index.Taken})
	if err == nil {
		h.Cargo, err = write(file)
	}
	if err == nil {
		w.index.Hosts = append(w.index.Hosts, h)
	}
	return err
}

// Close writes the index.
func (w *Writer) Close() error {
	file, err := w.zip.Create(indexName)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(w.index), w.zip.Close(), w.sealed.Close())
}

// Reader is an open backup. It is safe for concurrent use.
type Reader struct {
	Index
	zip *zip.Reader
}

// Open reads a backup's index.
func Open(r io.ReaderAt, size int64, key *secret.Key) (*Reader, error) {
	plain, size, err := age.DecryptReaderAt(r, size, key.Identities()...)
	if _, otherKey := errors.AsType[*age.NoIdentityMatchError](err); otherKey {
		return nil, fmt.Errorf("it was made with another fleet key: set %s to that one", secret.KeyVariable)
	}
	backup := &Reader{}
	if err == nil {
		backup.zip, err = zip.NewReader(plain, size)
	}
	var index io.Reader
	if err == nil {
		index, err = backup.zip.Open(indexName)
	}
	if err == nil {
		err = json.NewDecoder(index).Decode(&backup.Index)
	}
	switch {
	case backup.Version > version:
		return nil, fmt.Errorf("it has version %d, and this clawup reads up to %d: upgrade clawup", backup.Version, version)
	case err != nil:
		return nil, errors.New("it is not a backup of clawup's, or it is damaged or cut short")
	}
	return backup, nil
}

// Agents lists all whose memory the backup holds.
func (i Index) Agents() (agents []string) {
	for _, h := range i.Hosts {
		agents = append(agents, h.Agents...)
	}
	slices.Sort(agents)
	return agents
}

// Archive returns a function that writes the host's archive.
func (r *Reader) Archive(h Host) func(context.Context, io.Writer) (host.Cargo, error) {
	return func(_ context.Context, w io.Writer) (host.Cargo, error) {
		file, err := r.zip.Open(h.File)
		if err == nil {
			_, err = io.Copy(w, file)
		}
		return h.Cargo, err
	}
}
