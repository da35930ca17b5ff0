// Package frozen stands in for earlier releases: it gives tests what those have stored, from testdata/formats.
// Nothing rewrites these files. A test that fails on one shows that users' data would be lost: see docs/formats.md.
package frozen

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/secret"
)

// Earlier is the folder of what commit b2bd8ee wrote.
const Earlier = "b2bd8ee/"

// Read returns a fixture, from any package's folder.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	dir, err := os.Getwd()
	require.NoError(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	data, err := os.ReadFile(filepath.Join(dir, "testdata", "formats", name))
	require.NoError(t, err)
	return data
}

// Decode is json.Unmarshal for what must be valid.
func Decode[T any](t testing.TB, data []byte) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(data, &value))
	return value
}

// Parts returns the documents of a fixture that has several, by name.
func Parts(t testing.TB, name string) map[string]json.RawMessage {
	t.Helper()
	return Decode[map[string]json.RawMessage](t, Read(t, name))
}

// Text returns one of the markers and stored words.
func Text(t testing.TB, name string) string {
	t.Helper()
	return Decode[string](t, Parts(t, "texts.json")[name])
}

// Marker returns one of the names by which clawup finds its own again on GitHub or a gateway.
func Marker(t testing.TB, name string) string {
	t.Helper()
	return Decode[string](t, Parts(t, "markers.json")[name])
}

// Key is the fleet key of all that is sealed.
func Key(t testing.TB) *secret.Key {
	t.Helper()
	key, err := secret.ParseKey(string(Read(t, "../secrets-v1/key.txt")))
	require.NoError(t, err)
	return key
}

// Opens checks that a T loses nothing of stored JSON.
func Opens[T any](t testing.TB, stored []byte) {
	t.Helper()
	Holds(t, stored, Decode[T](t, stored))
}

// Holds checks that what was read from stored JSON would be written with each of its values in the same place. It may have more.
func Holds(t testing.TB, stored []byte, read any) {
	t.Helper()
	again, err := json.Marshal(read)
	require.NoError(t, err)
	assert.Empty(t, Lost(Decode[any](t, stored), Decode[any](t, again)), "%T has lost these of its stored values", read)
}

// Lost lists the paths at which one decoded JSON value has what another lacks.
func Lost(stored, read any) (paths []string) {
	below := func(step string, stored, read any) {
		for _, path := range Lost(stored, read) {
			paths = append(paths, step+path)
		}
	}
	switch stored := stored.(type) {
	case map[string]any:
		object, _ := read.(map[string]any)
		for key, value := range stored {
			below("."+key, value, object[key])
		}
	case []any:
		list, _ := read.([]any)
		if len(list) != len(stored) {
			return []string{""}
		}
		for i := range stored {
			below(fmt.Sprintf("[%d]", i), stored[i], list[i])
		}
	default:
		if stored != read {
			return []string{""}
		}
	}
	return paths
}

// Newer turns a stored JSON object into one of version 2, in which every other key has a shape that today's types refuse.
// The version comes first, as in all that clawup writes.
func Newer(t testing.TB, stored []byte) []byte {
	t.Helper()
	newer := []byte(`{"version":2`)
	for _, key := range slices.Sorted(maps.Keys(Decode[map[string]any](t, stored))) {
		if key != "version" {
			newer = fmt.Appendf(newer, ",%q:[[true]]", key)
		}
	}
	return append(newer, '}')
}
