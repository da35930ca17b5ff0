// Package local is the provider that runs each host's gateway on this computer, in a folder of its own.
// It runs programs here, so only the command line may import it.
package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/owned"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// DefaultDir is the folder of this user's hosts.
func DefaultDir() (string, error) {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("the provider local keeps its hosts in your home folder: %w", err)
		}
		data = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(data, "clawup", "local"), nil
}

// New returns the provider whose hosts are in dir/<stack>/<host>. It writes nothing yet, and works on any system
// for as long as no host is wanted.
func New(dir string) *owned.Provider { return owned.New(folders(dir)) }

type folders string

func (f folders) All(string) ([]owned.Place, error) {
	stacks, err := subfolders(string(f))
	var places []owned.Place
	for _, stack := range stacks {
		hosts, hostsErr := subfolders(filepath.Join(string(f), stack))
		err = errors.Join(err, hostsErr)
		for _, name := range hosts {
			places = append(places, f.place(stack, name))
		}
	}
	return places, err
}

func subfolders(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		// A user may have moved a host to another disk, and left a link.
		if entry.IsDir() || entry.Type() == os.ModeSymlink {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (f folders) Of(o cloud.Owner) (owned.Place, error) {
	for _, name := range []string{o.Stack, o.Host} {
		if !filepath.IsLocal(name) || name == "." || filepath.Base(name) != name {
			return owned.Place{}, fmt.Errorf("%q cannot be the name of a folder", name)
		}
	}
	return f.place(o.Stack, o.Host), nil
}

func (f folders) place(stack, name string) owned.Place {
	root, port := filepath.Join(string(f), stack, name), release.LocalPort(stack, name)
	address := fmt.Sprint("127.0.0.1:", port)
	return owned.Place{
		Host: name, Name: "the folder " + root, Address: address, Folder: root, Port: port,
		Connect: func(_ context.Context, create bool) (host.Link, error) {
			if _, err := os.Lstat(root); errors.Is(err, os.ErrNotExist) && !create {
				return nil, owned.ErrAbsent
			}
			link, err := newLink(root, address)
			if err != nil {
				return nil, err
			}
			if !filepath.IsAbs(root) || strings.ContainsAny(root, ":\n") {
				return nil, errors.New("its path must be absolute and fit for PATH, with no colon: set XDG_DATA_HOME to another folder")
			}
			// Only the user gets into the folder, whatever the modes of what is in it.
			if err := os.MkdirAll(filepath.Join(root, "run"), 0o700); err != nil {
				return nil, err
			}
			return link, nil
		},
	}
}
