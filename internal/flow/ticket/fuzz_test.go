package ticket

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
)

func FuzzMentioned(f *testing.F) {
	for _, seed := range []string{"@agent-eng, (@PM) @owner", "`@eng`\n\n> @pm\n\n<!-- @eng --> a@eng.com", "**@titus**'s"} {
		f.Add(seed)
	}
	files, _ := fleet.Load(f.Context(), fleet.Tree{FS: teamFiles().FS()}, nil)
	team := teamOf(files)
	f.Fuzz(func(t *testing.T, text string) {
		whom := team.mentioned(text, nil)
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(whom))), len(whom))
		for _, name := range whom {
			assert.True(t, name == theOwner || team.byName[name] != nil)
		}
		assert.Empty(t, team.mentioned(markdown.Fence("", text), nil), "code wakes nobody")
		assert.Empty(t, team.mentioned("> "+strings.NewReplacer("\n", "\n> ", "\r", "\n> ").Replace(text), nil), "nor does a quote")
	})
}
