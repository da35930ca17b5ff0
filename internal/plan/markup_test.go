package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/plan"
)

func TestMarkdown_KeepsItsStructureAroundFencesTagsPipesAndMentions(t *testing.T) {
	comment := func(soul, name string) string {
		p := between(t, small, small.Append("eng/SOUL.md", soul).Append(manifest, "    displayName: '"+name+"'\n"))
		require.NoError(t, p.Problems.Err())
		return p.Markdown(plan.MarkdownOptions{Limit: 65536})
	}
	marked := comment("````\n</details>\n@acme/all\n", "Eng | @someone")
	require.Contains(t, marked, "acme/all")
	require.Contains(t, marked, "someone")

	want, _ := outline(t, comment("plain\n", "Plain"))
	got, prose := outline(t, marked)
	assert.Equal(t, want, got)
	assert.NotRegexp(t, `@\w`, prose)
}
