package backup

import (
	"errors"
	"os"
	"path/filepath"
)

// Draft is a backup's file, which has a name of no account until it is whole.
type Draft struct{ *os.File }

// NewDraft makes one in dir, which only this user can read. Defer its Discard.
func NewDraft(dir, prefix string) (Draft, error) {
	file, err := os.CreateTemp(dir, prefix)
	return Draft{file}, err
}

// Keep returns once the file and its name are on disk, since what it is a copy of may be deleted next.
func (d Draft) Keep(path string) error {
	if err := errors.Join(d.Sync(), d.Close()); err != nil {
		return err
	} else if err := os.Rename(d.Name(), path); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil { // a drop folder cannot be read
		_ = folder.Sync() // Windows and some network file systems cannot
		folder.Close()
	}
	return nil
}

// Discard removes a draft that was not kept.
func (d Draft) Discard() {
	d.Close()
	os.Remove(d.Name())
}
