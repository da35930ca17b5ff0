package backup_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/backup"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/secret"
)

func open(data []byte, key *secret.Key) (*backup.Reader, error) {
	return backup.Open(bytes.NewReader(data), int64(len(data)), key)
}

func fixtureKey(t *testing.T) *secret.Key {
	text, err := os.ReadFile("testdata/key.txt")
	require.NoError(t, err)
	key, err := secret.ParseKey(string(text))
	require.NoError(t, err)
	return key
}

var cargo = host.Cargo{Digest: "abc", Home: true, Running: []string{"eng"}, OpenClawVersion: "2026.9.6", Seeded: []string{"eng/BOOTSTRAP.md"}, Files: map[string][]byte{"h": {0xff}}}

func write(t *testing.T, key *secret.Key) []byte {
	var file bytes.Buffer
	w, err := backup.NewWriter(&file, key)
	require.NoError(t, err)
	require.Error(t, w.Add("broken", []string{"pm"}, func(w io.Writer) (host.Cargo, error) {
		_, _ = io.WriteString(w, "half")
		return cargo, errors.New("lost")
	}))
	require.NoError(t, w.Add("studio", []string{"eng"}, func(w io.Writer) (host.Cargo, error) {
		_, err := io.WriteString(w, "the archive")
		return cargo, err
	}))
	require.NoError(t, w.Close())
	return file.Bytes()
}

func TestBackupOfTodayAndOfVersion1HoldTheHostsThatWereWhole(t *testing.T) {
	key := fixtureKey(t)
	stored, err := os.ReadFile("testdata/v1.age")
	require.NoError(t, err)
	for _, data := range [][]byte{write(t, key), stored} {
		r, err := open(data, key)
		require.NoError(t, err)
		require.Equal(t, []string{"eng"}, r.Agents())
		var archive bytes.Buffer
		got, err := r.Archive(r.Hosts[0])(t.Context(), &archive)
		require.NoError(t, err)
		assert.Equal(t, cargo, got)
		assert.Equal(t, "the archive", archive.String())
	}
}

func TestBackupIsRefusedWithAnotherKeyOrCutShort(t *testing.T) {
	key := fixtureKey(t)
	data := write(t, key)
	other, err := secret.GenerateKey()
	require.NoError(t, err)

	_, err = open(data, other)
	require.ErrorContains(t, err, "another fleet key")
	_, err = open(data[:len(data)-1], key)
	require.ErrorContains(t, err, "cut short")
}
