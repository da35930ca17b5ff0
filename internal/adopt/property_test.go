package adopt_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/adopt"
)

var (
	prose        = []string{"a", "Owner", "Smith", "eng", "one", "two", "é", " ", " ", "\n", "\n", "{", "}}", "{{OTHER}}"}
	placeholders = []string{"{{OWNER_NAME}}", "{{FULL}}", "{{NONE}}", "{{NOTES}}", "{{AGENT_ROLE}}"}
)

func jumble(random *rand.Rand, length int, pieces []string) string {
	var text strings.Builder
	for range random.IntN(length) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

// scribble replaces a few stretches of text, with no regard for words, lines or values.
func scribble(random *rand.Rand, text string) string {
	runes := []rune(text)
	for range random.IntN(4) {
		at := random.IntN(len(runes) + 1)
		runes = slices.Replace(runes, at, min(len(runes), at+random.IntN(10)), []rune(jumble(random, 5, prose))...)
	}
	return string(runes)
}

func TestAdopt_ThenRenderGivesTheAgentsText(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 1))
		template := func() string {
			return strings.ReplaceAll(jumble(random, 30, slices.Concat(prose, placeholders)), "\n", []string{"\n", "\r\n"}[random.IntN(2)])
		}
		before := small.With(soul, template()).With(agents, "#"+template()).With(tools, "#"+template())
		edit := adopt.Edit{Path: []string{"SOUL.md", "AGENTS.md"}[seed%2]}
		_, edit.Deployed = render(t, before, edit.Path)
		edit.Edited = scribble(random, edit.Deployed)
		if head, tail, ok := strings.Cut(edit.Deployed, "\n\n"+marker); ok {
			edit.Edited = "#" + strings.TrimRight(scribble(random, head[1:]), "\n") + "\n\n" + marker + "#" + scribble(random, tail[1:])
		}

		after, _, err := adopted(t, before, edit)
		require.NoError(t, err, "seed %d", seed)
		_, got := render(t, after, edit.Path)
		require.Equal(t, edit.Edited, got, "seed %d", seed)
	}
}

// The same change is made to the template and to its rendering, so the template that should come out is known.
func TestAdopt_GivesTheTemplateThatItsAuthorWouldHaveWritten(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		var old, changed strings.Builder
		for i := range 8 {
			line := fmt.Sprintf("rule %d: %s ends %[1]d", i, placeholders[random.IntN(len(placeholders))])
			old.WriteString(line + "\n")
			changed.WriteString([]string{line + "\n", "Owner's " + line + "\n", line + " for eng\n", line + "\nnew\n"}[random.IntN(4)])
		}
		_, edited := render(t, small.With(soul, changed.String()), "SOUL.md")
		after, notes, err := adopted(t, small.With(soul, old.String()), adopt.Edit{Path: "SOUL.md", Edited: edited})
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, changed.String(), after[soul], "seed %d", seed)
		require.Empty(t, notes)
	}
}
