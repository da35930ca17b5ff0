// Package host drives one machine through a shell: it prepares the machine, reads what it holds, and switches releases in and out.
// What runs on the machine is in scripts/; what is installed on it is in system/.
package host

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"strings"
	"time"
)

//go:embed scripts system
var assets embed.FS

func asset(name string) string { return string(must(assets.ReadFile(name))) }

// must is for calls that fail only on input that this package never gives them.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func script(name string) string {
	if name == "lib" { // each copy of it must work on the user's own computer too
		return asset("scripts/lib.sh") + asset("scripts/local.sh")
	}
	if strings.HasPrefix(name, "run-") {
		return asset("scripts/run-lib.sh") + asset("scripts/"+name+".sh")
	}
	return asset("scripts/" + name + ".sh")
}

func hash(data string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(data))) }

// newID names a folder of what a switch or a move has put aside. Ids sort by time.
func newID() string { return time.Now().UTC().Format("20060102T150405Z-") + rand.Text()[:4] }

// archive is a tar file that a script unpacks at the machine's root.
type archive struct {
	buffer bytes.Buffer
	writer *tar.Writer
}

func (a *archive) add(path, data string) {
	if a.writer == nil {
		a.writer = tar.NewWriter(&a.buffer)
	}
	// Writing to memory fails only for a size that is not the data's.
	_ = a.writer.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o644, Size: int64(len(data))})
	_, _ = io.WriteString(a.writer, data)
}

func (a *archive) bytes() []byte {
	_ = a.writer.Close()
	return a.buffer.Bytes()
}
