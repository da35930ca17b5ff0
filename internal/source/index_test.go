package source

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"unique"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func received(t testing.TB, data []byte, budget int64) (*pack, error) {
	in, err := newIncoming(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(in.discard)
	if err := in.receive(t.Context(), bytes.NewReader(data), budget, recent{&memo{}, unique.Make("indexing")}); err != nil {
		return nil, err
	}
	return &pack{entries: entries{in.file, in.index.PackfileChecksum, in.index.FindOffset, recent{&memo{}, unique.Make("reading")}}, index: in.index}, nil
}

// packOf joins entries that rawPacked made.
func packOf(entries ...[]byte) []byte {
	return sealed(slices.Concat(append([][]byte{binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(entries)))}, entries...)...))
}

func sealed(body []byte) []byte {
	sum := sha1.Sum(body)
	return slices.Concat(body, sum[:])
}

func rawPacked(kind plumbing.ObjectType, size int, base []byte, content []byte) []byte {
	header := binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(size&15)}, uint64(size>>4))
	out := bytes.NewBuffer(append(header, base...))
	deflater := zlib.NewWriter(out)
	_, _ = deflater.Write(content) // into memory
	deflater.Close()
	return out.Bytes()
}

func packedBlob(text string) []byte {
	return rawPacked(plumbing.BlobObject, len(text), nil, []byte(text))
}

func packedDelta(from, to string) []byte {
	base, delta := plumbing.ComputeHash(plumbing.BlobObject, []byte(from)), packfile.DiffDelta([]byte(from), []byte(to))
	return rawPacked(plumbing.REFDeltaObject, len(delta), base[:], delta)
}

func TestIndex_EqualsThatOfGoGit(t *testing.T) {
	for _, refDeltas := range []bool{false, true} {
		d := newDisk(t)
		body := fleetFiles(1)["identities/agent-0/0.md"].Data
		for i := range 12 {
			d.commit(text("a", body+strings.Repeat("more\n", i), fmt.Sprint("b", i%3), fmt.Sprint(i, body), "empty", ""))
		}
		d.pack(refDeltas)
		names, err := filepath.Glob(filepath.Join(d.dir, ".git/objects/pack/*"))
		require.NoError(t, err)
		want, _ := os.ReadFile(names[0])
		data, _ := os.ReadFile(names[1])

		p, err := received(t, data, 1<<20)
		require.NoError(t, err)
		var index bytes.Buffer
		_, err = idxfile.NewEncoder(&index).Encode(p.index)
		require.NoError(t, err)
		assert.Equal(t, want, index.Bytes())
	}
}

func TestIndex_TakesADeltaBeforeItsBase(t *testing.T) {
	p, err := received(t, packOf(packedDelta("second", "third"), packedDelta("first", "second"), packedBlob("first")), 1<<20)
	require.NoError(t, err)
	o, err := p.read(plumbing.ComputeHash(plumbing.BlobObject, []byte("third")), 100)
	require.NoError(t, err)
	assert.Equal(t, "third", string(o.data))
}

// Git takes such a pack, and servers that reuse stored packs have sent them.
func TestIndex_TakesAnObjectTwiceAndMakesNoCycleOfIt(t *testing.T) {
	p, err := received(t, packOf(packedDelta("second", "first"), packedDelta("first", "second"), packedBlob("first"), packedBlob("first")), 1<<20)
	require.NoError(t, err)
	assert.Len(t, p.ids(), 2)
	for _, text := range []string{"first", "second"} {
		o, err := p.read(plumbing.ComputeHash(plumbing.BlobObject, []byte(text)), 100)
		require.NoError(t, err)
		assert.Equal(t, text, string(o.data))
	}
}

type countedReads struct {
	io.ReaderAt
	count int
}

func (c *countedReads) ReadAt(p []byte, offset int64) (int, error) {
	c.count++
	return c.ReaderAt.ReadAt(p, offset)
}

func TestIndex_ReadsEachVersionOfALargeFileOnce(t *testing.T) {
	const versions = 16
	file := make([]byte, memoLargest+1)
	all := [][]byte{packedBlob(string(file))}
	for range versions {
		size, base := len(file), plumbing.ComputeHash(plumbing.BlobObject, file)
		sizes := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(size)), uint64(size+1))
		delta := append(sizes, 0xf0, byte(size), byte(size>>8), byte(size>>16), 1, 'x') // copies all, and adds a byte
		all, file = append(all, rawPacked(plumbing.REFDeltaObject, len(delta), base[:], delta)), append(file, 'x')
	}
	data := packOf(all...)
	saved := &countedReads{ReaderAt: bytes.NewReader(data)}
	x := newIndexer(saved, recent{&memo{}, unique.Make("indexing")})
	require.NoError(t, x.scan(t.Context(), bytes.NewReader(data), 1<<30))
	index, err := x.finish(t.Context())
	require.NoError(t, err)
	_, err = index.FindOffset(plumbing.ComputeHash(plumbing.BlobObject, file))
	require.NoError(t, err)
	assert.Less(t, saved.count, 2*versions)
}

func TestIndex_BlamesABrokenDownloadOnWhatBrokeIt(t *testing.T) {
	data := packOf(packedBlob("first"), packedDelta("first", "second"))
	for cut := range len(data) + 1 {
		broken := io.MultiReader(bytes.NewReader(data[:cut]), iotest.ErrReader(syscall.ECONNRESET))
		err := newIndexer(nil, recent{}).scan(t.Context(), broken, 1<<20)
		require.Equal(t, syscall.ECONNRESET.Error(), fmt.Sprint(err), "after %d bytes", cut)
		require.ErrorIs(t, err, syscall.ECONNRESET)
	}
}

func TestIndex_RefusesAMalformedPack(t *testing.T) {
	good := packOf(packedBlob("first"))
	for reason, data := range map[string][]byte{
		"lacks the base":       packOf(packedDelta("first", "second"), packedDelta("second", "first")),
		"size that it states":  packOf(rawPacked(plumbing.BlobObject, 4, nil, []byte("first"))),
		"entry is not of":      packOf(rawPacked(plumbing.BlobObject, 6, nil, []byte("first"))),
		"outside the pack":     packOf(rawPacked(plumbing.OFSDeltaObject, 5, []byte{0}, []byte("first"))),
		"unknown kind":         packOf(rawPacked(5, 5, nil, []byte("first"))),
		"over 128 MiB":         packOf(rawPacked(plumbing.BlobObject, 1<<30, nil, nil)),
		"fails its checksum":   slices.Concat(good[:len(good)-idSize], make([]byte, idSize)),
		"not end at its check": slices.Concat(good, []byte{0}),
		"EOF":                  good[:len(good)-1],
	} {
		_, err := received(t, data, 1<<40)
		assert.ErrorContains(t, err, reason)
	}
}

func FuzzIndex(f *testing.F) {
	first := packedBlob("first")
	delta := packfile.DiffDelta([]byte("first"), []byte("other"))
	seed := packOf(first, rawPacked(plumbing.OFSDeltaObject, len(delta), []byte{byte(len(first))}, delta), packedDelta("other", "third"))
	f.Add(seed[:len(seed)-idSize])
	f.Fuzz(func(t *testing.T, body []byte) {
		p, err := received(t, sealed(body), 1<<20)
		if err != nil {
			return
		}
		for _, id := range p.ids() {
			o, err := p.read(id, 1<<20)
			require.NoError(t, err)
			assert.Equal(t, id, plumbing.ComputeHash(o.kind, o.data))
		}
	})
}
