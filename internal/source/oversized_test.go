package source

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"net/http"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/stretchr/testify/assert"
)

// endless answers a download with ever more files of 1 MiB.
func endless(github http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "git-upload-pack") {
			github.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
		_, _ = w.Write([]byte("0008NAK\n")) // the next write tells of a client that has gone
		pack := sideband.NewMuxer(sideband.Sideband, w)
		_, err := pack.Write(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), maxFetchedObjects))
		content := make([]byte, 1<<20)
		var entry bytes.Buffer
		packer, _ := zlib.NewWriterLevel(&entry, zlib.NoCompression) // the level is valid
		for i := uint64(0); err == nil; i++ {
			binary.BigEndian.PutUint64(content, i)
			entry.Write(binary.AppendUvarint([]byte{0x80 | byte(plumbing.BlobObject)<<4}, uint64(len(content)>>4)))
			packer.Reset(&entry)
			_, _ = packer.Write(content) // into memory
			packer.Close()
			_, err = entry.WriteTo(pack)
		}
	})
}

// BenchmarkRefuseEndlessDownload plays the server too. Its process should stay near 25 MB.
func BenchmarkRefuseEndlessDownload(b *testing.B) {
	w := newWorldBehind(b, text("a", "1"), endless)
	for b.Loop() {
		_, err := w.repo.Fetch(b.Context(), mainRef)
		assert.ErrorIs(b, err, ErrTooLarge)
	}
}
