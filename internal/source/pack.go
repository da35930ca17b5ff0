package source

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const idSize = len(plumbing.ZeroHash)

// pack is an open pack file. go-git's storage serves one goroutine and opens files by name as it goes. Here each reader
// has a go-git Packfile of its own, and the file closes with the garbage collector, so a Tree outlives its deletion.
type pack struct {
	info    fs.FileInfo
	index   *idxfile.MemoryIndex
	readers sync.Pool
}

// openPack opens stem.pack and stem.idx.
func openPack(stem string, recent cache.Object) (*pack, error) {
	p := &pack{index: idxfile.NewMemoryIndex()}
	indexFile, err := os.Open(stem + ".idx")
	if err != nil {
		return nil, err
	}
	defer indexFile.Close()
	if err := idxfile.NewDecoder(indexFile).Decode(p.index); err != nil {
		return nil, fmt.Errorf("reading %s: %w", indexFile.Name(), err)
	}
	if p.info, err = os.Stat(stem + ".pack"); err != nil {
		return nil, err
	}
	file, err := osfs.Default.Open(stem + ".pack")
	if err != nil {
		return nil, err
	}
	p.readers.New = func() any {
		return packfile.NewPackfileWithCache(p.index, nil, cursor{file, io.NewSectionReader(file, 0, p.info.Size())}, recent, 0)
	}
	return p, nil
}

// cursor is one reader's position in a shared file.
type cursor struct {
	billy.File
	own io.ReadSeeker
}

func (c cursor) Read(p []byte) (int, error)                   { return c.own.Read(p) }
func (c cursor) Seek(offset int64, whence int) (int64, error) { return c.own.Seek(offset, whence) }

func (p *pack) sum() plumbing.Hash { return p.index.PackfileChecksum }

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
func (p *pack) read(id plumbing.Hash, limit int64) (plumbing.EncodedObject, error) {
	reader := p.readers.Get().(*packfile.Packfile)
	defer p.readers.Put(reader)
	offset, err := reader.FindOffset(id)
	if err != nil {
		return nil, err
	}
	if size, err := reader.GetSizeByOffset(offset); err != nil || size > limit {
		return unread(size), err
	}
	return reader.Get(id)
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
