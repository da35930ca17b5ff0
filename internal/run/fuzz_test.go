package run

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzResultIn(f *testing.F) {
	for _, seed := range []string{"Done.\n```json\n{\"a\": [1, {\"key\": \"\\u006bey\"}]}\n```", "{ code\n}\n{\"a\": 2}", "{\"a\": [\n{"} {
		f.Add(seed)
	}
	clean := strings.NewReplacer("key", "*").Replace
	f.Fuzz(func(t *testing.T, answer string) {
		if result, err := resultIn(answer, clean); err == nil {
			require.True(t, json.Valid(result) && result[0] == '{')
			assert.NotContains(t, string(result), "key")
			again, err := resultIn("So:\n```json\n"+string(result)+"\n```", clean)
			require.NoError(t, err)
			assert.Equal(t, string(result), string(again))
		}
		quoting, err := resultIn(string(encode(map[string]string{"text": answer})), clean)
		if err == nil {
			assert.True(t, strings.HasPrefix(string(quoting), `{"text":"`), "a result that is quoted inside one is not taken")
		}
	})
}
