package splice_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/internal/edit/splice"
)

type edit func([]byte) ([]byte, error)

func set(value any, path ...any) edit {
	return func(data []byte) ([]byte, error) { return splice.Set(data, path, value) }
}

func del(path ...any) edit {
	return func(data []byte) ([]byte, error) { return splice.Delete(data, path) }
}

func add(name string) edit {
	return func(data []byte) ([]byte, error) {
		return splice.Append(data, splice.Path{"agents"}, splice.Map{{Key: "name", Value: name}, {Key: "host", Value: "h"}})
	}
}

func TestEdits(t *testing.T) {
	for name, c := range map[string]struct {
		before string
		edit   edit
		after  string // empty for a refusal
	}{
		"quotes and comment stay": {"é: 'x'  # why\n", set("it's", "é"), "é: 'it''s'  # why\n"},
		"an empty value":          {"a: # why\nb: 1\n", set("#x", "a"), "a: \"#x\" # why\nb: 1\n"},
		"a block of text":         {"a: |\n  x\n\n  # y\nb: 1\n", set("no", "a"), "a: \"no\"\nb: 1\n"},
		"maps on the way":         {"a: 1\n# end\n", set("x", "b", "c"), "a: 1\nb:\n  c: x\n# end\n"},
		"under a null":            {"b: ~ # why\na: 1", set("x", "b", "c"), "b: # why\n  c: x\na: 1"},
		"an empty flow map":       {"b: {}\n", set("x", "b", "c"), "b: {c: x}\n"},
		"the first item":          {"agents: [] # none\nz: 1\n", add("a"), "agents: # none\n  - name: a\n    host: h\nz: 1\n"},
		"after a commented key":   {"agents:\n- name: z\n  # model: m\n# end\n", add("a"), "agents:\n- name: z\n  # model: m\n- name: a\n  host: h\n# end\n"},
		"JSON":                    {"{\n\t\"agents\": [\n\t\t{}\n\t]\n}", add("a"), "{\n\t\"agents\": [\n\t\t{},\n\t\t{\"name\": \"a\", \"host\": \"h\"}\n\t]\n}"},
		"the key after a dash":    {"l:\n  - a: 1\n    b: 2\n", del("l", 0, "a"), "l:\n  - b: 2\n"},
		"the only key":            {"m:\n  a: 1\n", del("m", "a"), "m:\n  {}\n"},
		"an absent key":           {"m: {a: 1}\n", del("m", "b"), "m: {a: 1}\n"},
		"over a merged key":       {"x: &x {a: 1}\nm:\n  <<: *x\n", set(false, "m", "a"), "x: &x {a: 1}\nm:\n  <<: *x\n  a: false\n"},
		"an alias as the value":   {"x: &x v\nm: *x\n", set("w", "m"), "x: &x v\nm: w\n"},
		"a shared map":            {"x: &x {a: 1}\nm: *x\n", set("w", "x", "a"), ""},
		"through an alias":        {"x: &x {a: 1}\nm: *x\n", set("w", "m", "a"), ""},
		"a merged key":            {"x: &x {a: 1}\nm: {<<: *x}\n", del("m", "a"), ""},
		"an anchor in use":        {"l:\n- &x {a: 1}\n- *x\n", del("l", 0), ""},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.edit([]byte(c.before))
			assert.Equal(t, c.after, string(got))
			if c.after == "" {
				assert.ErrorIs(t, err, splice.ErrEntangled)
			}
		})
	}
}

// manifest writes a fleet in one of the ways that people do. Every agent has a model, whose name occurs once.
func manifest(r *rand.Rand, agents int) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	comment := func() string { return pick("", "", " # [a, b]: }", "   # naïve 'one") }
	model := func(i int) string { return fmt.Sprintf(pick("old%d", "'old%d'", `"old%d"`), i) }
	var items []string
	text := pick("", "# top\n\n", "---\n") + "x-all: &all {role: r}" + comment() + "\n"
	switch indent := pick("", "  ", "    "); r.IntN(4) {
	case 0:
		for i := range agents {
			items = append(items, fmt.Sprintf(`{"name": "é\"%d",%s"model": "old%d"}`, i, pick(" ", "\n    "), i))
		}
		gap := pick("", "\n  ", "\n\t")
		text = `{"agents": [` + gap + strings.Join(items, ","+gap) + gap + "]}\n"
	case 1:
		for i := range agents {
			items = append(items, fmt.Sprintf("  {name: é%d, model: %s, deps: [%s]},%s\n", i, model(i), pick("", "a, 'b]'"), comment()))
		}
		text += "agents: [" + comment() + "\n" + strings.Join(items, "") + " ]\n"
	default:
		text += "agents:" + pick("", " &list") + comment() + "\n"
		for i := range agents {
			lines := []string{"name: é" + fmt.Sprint(i) + comment(), "model: " + model(i) + comment(),
				pick("<<: *all", "soul: |-\n"+indent+"    a: b\n\n"+indent+"    # text", "soul: two\n"+indent+"    lines", "deps: [a,\n"+indent+"    b]", "preset:", "n: !!str 1")}
			r.Shuffle(len(lines), func(a, b int) { lines[a], lines[b] = lines[b], lines[a] })
			text += pick("", "\n", indent+"# above\n") + indent + "- " + strings.Join(lines, "\n"+indent+"  ") + "\n"
		}
		text += pick("", "# end\n", "\nowner: o\n")
	}
	return pick("", "\uFEFF") + strings.ReplaceAll(strings.TrimSuffix(text, pick("", "\n")), "\n", pick("\n", "\r\n"))
}

func TestEveryOtherByteStays(t *testing.T) {
	values := []string{"plain", "*/15 * * * *", "#x", "no", "1.10", "a: b", "it's \"so\"", "two\nlines", " é ", "{a}", "a, b", ""}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		agents := 2 + r.IntN(3)
		before, i, value := manifest(r, agents), r.IntN(agents), values[r.IntN(len(values))]
		apply := func(text string, e edit) (string, []map[string]any) {
			after, err := e([]byte(text))
			require.NoError(t, err, "seed %d:\n%s", seed, text)
			var read struct{ Agents []map[string]any }
			require.NoError(t, yaml.Unmarshal(after, &read))
			isJSON := func(text string) bool { return json.Valid([]byte(strings.TrimPrefix(text, "\uFEFF"))) }
			require.Equal(t, isJSON(text), isJSON(string(after)), "seed %d", seed)
			if strings.Contains(text, "\r\n") {
				require.NotContains(t, strings.ReplaceAll(string(after), "\r\n", ""), "\n", "seed %d", seed)
			}
			return string(after), read.Agents
		}

		after, _ := apply(before, set("new", "agents", i, "model"))
		require.Equal(t, strings.Replace(before, fmt.Sprint("old", i), "new", 1), after, "seed %d", seed)

		after, read := apply(before, set(value, "agents", i, "schedule"))
		require.Equal(t, value, read[i]["schedule"], "seed %d", seed)
		require.True(t, within(before, after), "seed %d:\n%s", seed, after)
		after, _ = apply(after, del("agents", i, "schedule"))
		require.Equal(t, before, after, "seed %d", seed)

		after, read = apply(before, add(value))
		require.Equal(t, value, read[agents]["name"], "seed %d", seed)
		require.True(t, within(before, after), "seed %d:\n%s", seed, after)

		after, read = apply(before, del("agents", i))
		require.Len(t, read, agents-1)
		require.NotContains(t, after, fmt.Sprint("old", i), "seed %d", seed)
		require.True(t, within(after, before), "seed %d:\n%s", seed, after)
		require.Equal(t, strings.Count(before, "# above"), strings.Count(after, "# above"), "seed %d", seed)
	}
}

// within reports whether long is short with one piece put in.
func within(short, long string) bool {
	same := 0
	for same < len(short) && short[same] == long[same] {
		same++
	}
	return strings.HasSuffix(long[same:], short[same:])
}
