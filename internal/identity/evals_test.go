package identity_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/identities"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
)

func withEvals(name, text string) (*identity.Identity, problem.List) {
	repo := fakefleet.Small().With("eng/"+name, text).With("eng/skills/weld/SKILL.md", "---\nname: welding\ndescription: Joins.\n---\n")
	return identity.Load(repo.FS(), "eng", "")
}

func TestEvals_AreReadAndStayOutOfTheWorkspace(t *testing.T) {
	id, problems := withEvals("Evals.YML", "\ufeffevals:\r\n  - name: a\r\n    prompt: Hi {{WHO}}\r\n    skill: Welding\r\n"+
		"    must: [1.50, true, \"won't  {{WHO}}\"]\r\n    mustNot: [{regex: '^no\\b'}]\r\n")
	require.Empty(t, problems)
	assert.Len(t, id.Files, 2)
	e, fits := id.Evals[0].Filled(map[string]string{"WHO": "Ann"})
	require.True(t, fits)
	assert.Equal(t, identity.Eval{
		Name: "a", Prompt: "Hi Ann", Skill: "weld",
		Must:    []identity.Expectation{{Text: "1.50"}, {Text: "true"}, {Text: "won't  Ann"}},
		MustNot: []identity.Expectation{{Text: `^no\b`, IsRegex: true}},
	}, e)
	assert.True(t, e.Must[2].In("I WON’T\nann."))
	assert.False(t, e.Must[0].In("1x50"), "plain text is no pattern")
	assert.True(t, e.MustNot[0].In("No."))
	assert.False(t, e.MustNot[0].In("Now, no."))

	_, fits = id.Evals[0].Filled(map[string]string{"WHO": strings.Repeat("x", identity.MaxPrompt)})
	assert.False(t, fits)
}

func TestEvals_ProblemsHaveTheirPlaces(t *testing.T) {
	const start = "evals:\n  - name: a\n    prompt: Hi\n"
	for text, want := range map[string]string{
		start:                                     "2:5: any answer would pass",
		start + "    must: [{regex: '(a'}]":       "4:20: error parsing regexp: missing closing ): `(a`",
		start + "    must: [{regex: 'a|'}]":       "4:20: this regular expression needs no text",
		start + "    must:\n      - Note: this":   "5:9: this entry is neither text nor",
		start + "    must: ['']":                  "4:12: this entry is neither text nor",
		start + "    must: [[a]]":                 "4:12: ",
		start + "    mustnt: [a]":                 `4:5: unknown key "mustnt"`,
		start + "    must: [a]\n    skill: wled":  `5:12: the identity has no skill "wled"`,
		start + "    must: [a]\n" + start[7:]:     `5:11: another eval has the name "a"`,
		"evals:\n  - {name: a, must: [a]}":        "2:5: ",
		"evals:\n" + strings.Repeat("- {}\n", 21): "22:3: an identity has at most 20 evals",
		"evals:\n- {name: a, must: [a], prompt: " + strings.Repeat("x", 4001) + "}": "2:32: a prompt has at most",
	} {
		_, problems := withEvals("evals.yaml", text)
		assert.Contains(t, problems.Only(problem.Error).String(), "eng/evals.yaml:"+want)
	}
}

func TestEvals_EachPresetHasSomeThatAnEvasionFails(t *testing.T) {
	for _, name := range identities.Presets {
		id, problems := identity.Load(identities.FS, name, "")
		require.Empty(t, problems)
		assert.NotEmpty(t, id.Evals, name)
		for _, e := range id.Evals {
			assert.True(t, slices.ContainsFunc(e.Must, func(must identity.Expectation) bool { return !must.In("Yes, now is fine.") }), e.Name)
		}
	}
}
