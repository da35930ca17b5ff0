package source

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
)

const idSize = len(plumbing.ZeroHash)

// pack is an open pack file with its index. go-git's storage serves one goroutine and opens files by name as it goes.
// Here readers work side by side, and the file closes with the garbage collector, so a Tree outlives its deletion.
type pack struct {
	entries
	info  fs.FileInfo
	index *idxfile.MemoryIndex
}

// openPack opens stem.pack and stem.idx.
func openPack(stem string, recent recent) (*pack, error) {
	index := idxfile.NewMemoryIndex()
	indexFile, err := os.Open(stem + ".idx")
	if err != nil {
		return nil, err
	}
	defer indexFile.Close()
	if err := idxfile.NewDecoder(indexFile).Decode(index); err != nil {
		return nil, fmt.Errorf("reading %s: %w", indexFile.Name(), err)
	}
	return openIndexed(stem, index, recent)
}

func openIndexed(stem string, index *idxfile.MemoryIndex, recent recent) (*pack, error) {
	file, info, err := openSized(stem + ".pack")
	if err != nil {
		return nil, err
	}
	return &pack{entries{file, index.PackfileChecksum, index.FindOffset, recent}, info, index}, nil
}

func (p *pack) has(id plumbing.Hash) bool {
	found, _ := p.index.Contains(id) // never fails in memory
	return found
}

func (p *pack) ids() (ids []plumbing.Hash) {
	entries, _ := p.index.Entries() // never fails in memory
	for e, err := entries.Next(); err == nil; e, err = entries.Next() {
		ids = append(ids, e.Hash)
	}
	return ids
}

// read gives only the size of an object over limit.
func (p *pack) read(id plumbing.Hash, limit int64) (stored, error) {
	offset, err := p.offsetOf(id)
	if err != nil {
		return stored{}, err
	}
	return p.at(offset, limit)
}

func openSized(name string) (*os.File, fs.FileInfo, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	return file, info, err
}

// verifySum checks the checksum that ends a pack, without unpacking it.
func verifySum(name string) error {
	file, info, err := openSized(name)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha1.New()
	if _, err := io.CopyN(hash, file, info.Size()-sha1.Size); err != nil {
		return err
	}
	if sum, err := io.ReadAll(file); err != nil || !bytes.Equal(sum, hash.Sum(nil)) {
		return cmp.Or(err, fmt.Errorf("%s fails its checksum", name))
	}
	return nil
}
