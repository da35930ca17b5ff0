package secret_test

import (
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("../../testdata/secrets-v1/" + name)
	require.NoError(t, err)
	return data
}

func stored(t *testing.T) (*secret.File, *secret.Key) {
	t.Helper()
	key, err := secret.ParseKey(string(read(t, "key.txt")))
	require.NoError(t, err)
	var problems problem.List
	file := secret.ParseFile(secret.FileName, read(t, secret.FileName), &problems)
	require.Empty(t, problems)
	return file, key
}

// Users have committed files like this one, and their hosts hold these keys. Neither may ever change.
func TestFormatVersion1_StillOpens(t *testing.T) {
	file, key := stored(t)
	require.NoError(t, file.CheckKey(key))
	value, ok, err := file.Get("GREETING", key)
	require.NoError(t, err)
	assert.True(t, ok)
	assert.Equal(t, "a=b \"é\"\nsecond line\n", value)
	assert.Equal(t, string(read(t, secret.FileName)), string(file.Marshal()))

	keys := key.Keyring(file.FleetID)
	derived := fmt.Sprintf("deploy %s\nhost %s\nboot %s\ngateway %s\nstamp %s\n",
		hex.EncodeToString(keys.DeployKey().Seed()), hex.EncodeToString(keys.HostKey("h").Seed()), hex.EncodeToString(keys.BootKey("h", "n").Seed()),
		keys.GatewayToken("h"), keys.Stamp("v"))
	assert.Equal(t, string(read(t, "derived.txt")), derived)
	assert.NotEqual(t, keys.DeployKey(), key.Keyring("another").DeployKey())
	assert.NotEqual(t, keys.GatewayToken("h"), keys.GatewayToken("i"))
}

func TestFile_RefusesWhatItCannotTrust(t *testing.T) {
	file, key := stored(t)
	file.Secrets["COPY"] = file.Secrets["GREETING"]
	_, _, err := file.Get("COPY", key)
	require.ErrorContains(t, err, "damaged, renamed or for another key")

	other, err := secret.GenerateKey()
	require.NoError(t, err)
	require.ErrorContains(t, file.CheckKey(other), "not the key of this fleet")

	text := string(read(t, secret.FileName))
	for want, changed := range map[string]string{
		"secrets.yaml:2:10: a newer clawup wrote this file": strings.Replace(text, "version: 1", "version: 2", 1),
		"PLAIN is not encrypted":                            text + "  PLAIN: hunter2\n",
	} {
		var problems problem.List
		assert.Nil(t, secret.ParseFile(secret.FileName, []byte(changed), &problems))
		require.ErrorContains(t, problems.Err(), want)
		assert.NotContains(t, problems.String(), "hunter2")
	}

	_, err = secret.ParseKey(key.Reveal()[:40])
	require.Error(t, err)
	assert.NotContains(t, err.Error(), key.Reveal()[16:40])
}

func TestDotenv_KeepsValuesAsPasted(t *testing.T) {
	var problems problem.List
	values := secret.ParseDotenv(".env", []byte("\uFEFF# note\r\n\r\nexport A = a$HOME#b # why\r\nB=\"x # y\" # z\nC={\"k\":\"v\"}\n"+
		"D='one\ntwo=2\n'\nE=\nF=\"say \"hi\" \\n\"\nA=a$HOME#b"), &problems)
	assert.Empty(t, problems)
	assert.Equal(t, map[string]string{"A": "a$HOME#b", "B": "x # y", "C": `{"k":"v"}`, "D": "one\ntwo=2\n", "E": "", "F": `say "hi" \n`}, values)
}

func TestDotenv_ReportsLinesAndNeverValues(t *testing.T) {
	var problems problem.List
	secret.ParseDotenv(".env", []byte("A='hunter2\nhunter2'\nhunter2\nA=hunter2\nB=\"hunter2\n"), &problems)
	assert.Equal(t, `.env:3:1: this line is not NAME=value; put quotes around a value of several lines
.env:4:1: A has another value on line 1; keep one of the two
.env:5:1: the quote that opens B is never closed`, problems.String())
}

func TestRedactor(t *testing.T) {
	redactor := secret.NewRedactor("hunter2", "hunter2-long", "line one\nline two", `q"uote`, "no")
	for text, want := range map[string]string{
		"a hunter2-long b":                   "a [redacted] b",
		"+line two\n":                        "+[redacted]\n",
		`{"k":"q\"uote"}`:                    `{"k":"[redacted]"}`,
		"token ghs_123_eyJ.abc-def_x end":    "token [redacted] end",
		"https://x:y@example.com/a":          "https://[redacted]@example.com/a",
		"postgres://u:p@ss@db/x":             "postgres://[redacted]@db/x",
		"no ssh://git@example.com/a and a@b": "no ssh://git@example.com/a and a@b",
	} {
		assert.Equal(t, want, redactor.Redact(text))
	}
}
