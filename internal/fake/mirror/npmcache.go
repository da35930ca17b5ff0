package mirror

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// npmCache is all that a registry answered during some installs, as npm's cache recorded it.
type npmCache struct {
	registry  string              // its URL, ending in a slash
	responses map[string]response // by unescaped path below that URL
}

type response struct {
	integrity string
	file      string
}

// read adds the cache in a folder.
func (c *npmCache) read(dir string) error {
	registry, err := os.ReadFile(filepath.Join(dir, "registry"))
	if err != nil {
		return err
	}
	c.registry = strings.TrimRight(string(registry), "/\n") + "/"
	indexes, err := filepath.Glob(filepath.Join(dir, "_cacache", "index-v5", "*", "*", "*"))
	if err != nil {
		return err
	}
	for _, index := range indexes {
		if err := c.add(dir, index); err != nil {
			return fmt.Errorf("reading %s: %w", index, err)
		}
	}
	return nil
}

// add reads an index file: lines of a checksum, a tab and an entry, with the newest last.
func (c *npmCache) add(dir, index string) error {
	lines, err := os.ReadFile(index)
	if err != nil {
		return err
	}
	var entry struct{ Key, Integrity string }
	if err := json.Unmarshal(lines[strings.LastIndexByte(string(lines), '\t')+1:], &entry); err != nil {
		return err
	}
	escaped, ok := strings.CutPrefix(entry.Key, "make-fetch-happen:request-cache:"+c.registry)
	if !ok || entry.Integrity == "" {
		return nil
	}
	name, err := url.PathUnescape(escaped)
	if err != nil {
		return err
	}
	algorithm, encoded, _ := strings.Cut(entry.Integrity, "-")
	sum, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return err
	}
	digest := hex.EncodeToString(sum)
	c.responses[name] = response{
		integrity: entry.Integrity,
		file:      filepath.Join(dir, "_cacache", "content-v2", algorithm, digest[:2], digest[2:4], digest[4:]),
	}
	return nil
}
