package store

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2/maybe"
)

// Folder has the shelves of the command line, which has no database. Several processes can use one at once.
// A record is a file: a line of JSON, and then its body.
type Folder string

func (f Folder) dir(shelf Shelf) string { return filepath.Join(string(f), url.QueryEscape(shelf.Name)) }

func (f Folder) path(shelf Shelf, id string) string {
	return filepath.Join(f.dir(shelf), url.QueryEscape(id)+".record")
}

func encodeRecord(r Record) []byte {
	r.At, r.Size = time.Now(), len(r.Head)+len(r.Body)
	line, _ := json.Marshal(r) // it holds only text, a number and the present time
	return fmt.Appendf(line, "\n%s", r.Body)
}

// Put is as for a Store.
func (f Folder) Put(_ context.Context, shelf Shelf, records ...Record) error {
	err := os.MkdirAll(f.dir(shelf), 0o700)
	for _, r := range records {
		if err == nil {
			err = maybe.WriteFile(f.path(shelf, r.ID), encodeRecord(r), 0o600)
		}
	}
	return cmp.Or(err, f.prune(shelf))
}

// First is as for a Store.
func (f Folder) First(_ context.Context, shelf Shelf, id string) (bool, error) {
	if err := cmp.Or(os.MkdirAll(f.dir(shelf), 0o700), f.prune(shelf)); err != nil {
		return false, err
	}
	file, err := os.OpenFile(f.path(shelf, id), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, err = file.Write(encodeRecord(Record{ID: id}))
	err = errors.Join(err, file.Close())
	return err == nil, err
}

func (f Folder) prune(shelf Shelf) error {
	all, err := f.list(shelf)
	for _, r := range shelf.surplus(all) {
		if fault := os.Remove(f.path(shelf, r.ID)); !errors.Is(fault, fs.ErrNotExist) {
			err = errors.Join(err, fault)
		}
	}
	return err
}

// Heads is as for a Store.
func (f Folder) Heads(_ context.Context, shelf Shelf) ([]Record, error) {
	all, err := f.list(shelf)
	return slices.DeleteFunc(all, shelf.expired), err
}

func (f Folder) list(shelf Shelf) (all []Record, _ error) {
	entries, err := os.ReadDir(f.dir(shelf))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		if filepath.Ext(e.Name()) != ".record" {
			continue
		}
		if r, err := readRecord(filepath.Join(f.dir(shelf), e.Name()), false); err == nil {
			all = append(all, r)
		} else if !errors.Is(err, ErrNoRecord) {
			return nil, err
		}
	}
	slices.SortFunc(all, func(a, b Record) int { return b.At.Compare(a.At) })
	return all, nil
}

// Get is as for a Store.
func (f Folder) Get(_ context.Context, shelf Shelf, id string) (Record, error) {
	r, err := readRecord(f.path(shelf, id), true)
	if err == nil && shelf.expired(r) {
		return Record{}, ErrNoRecord
	}
	return r, err
}

// readRecord takes a file that is only half written for none.
func readRecord(path string, whole bool) (r Record, _ error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, ErrNoRecord
	} else if err != nil {
		return r, err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	if line, _ := in.ReadBytes('\n'); json.Unmarshal(line, &r) != nil {
		return Record{}, ErrNoRecord
	} else if !whole {
		return r, nil
	}
	body, err := io.ReadAll(in)
	r.Body = string(body)
	return r, err
}
