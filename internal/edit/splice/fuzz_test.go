package splice_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/internal/edit/splice"
)

func FuzzEdits(f *testing.F) {
	f.Add("a: 'x' # why\nb: &b {c: [1, 2]}\nagents:\n- name: z\n  d: |\n    t\n- *b\n", "no")
	f.Add("\uFEFF{\r\n\t\"a\": {},\r\n\t\"agents\": []\r\n}", "a\n\"#")
	f.Fuzz(func(t *testing.T, text, value string) {
		for _, e := range []edit{del("a"), del("agents", 0), del("b", "c"), add(value), set(value, "b", "c", "d"), set(true, "agents", 0, "d")} {
			if after, err := e([]byte(text)); err == nil {
				require.NoError(t, yaml.Unmarshal(after, new(any)))
			}
		}
		after, err := splice.Set([]byte(text), splice.Path{"a"}, value)
		var want, got map[string]any
		if err != nil || yaml.Unmarshal([]byte(text), &want) != nil || want == nil {
			return
		}
		require.NoError(t, yaml.Unmarshal(after, &got))
		want["a"] = value
		assert.Equal(t, want, got)
	})
}
