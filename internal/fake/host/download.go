package host

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"strings"
)

// pack writes the archive at a URL to a file. Each program in it runs a function of standins.sh.
func (c *Cloud) pack(url, file string) error {
	plain := func(name string) map[string]string {
		return map[string]string{name: "fake_program " + name + " " + url}
	}
	programs := plain("go")
	switch {
	case strings.Contains(url, "node"):
		programs = map[string]string{"npm": "fake_npm", "node": "fake_node"}
	case strings.Contains(url, "/gh_"):
		programs = plain("gh")
	case strings.Contains(url, "python"):
		programs = plain("python3")
	}
	var data bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&data, gzip.NoCompression)
	archive := tar.NewWriter(zipped)
	for name, command := range programs {
		text := fmt.Appendf(nil, "#!%s\n%s \"$@\"\n", c.path("bin", "bash"), command)
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "download/bin/" + name, Mode: 0o755, Size: int64(len(text))}))
		_, unwritten := archive.Write(text)
		err = errors.Join(err, unwritten)
	}
	return errors.Join(err, archive.Close(), zipped.Close(), os.WriteFile(file, data.Bytes(), 0o644))
}
