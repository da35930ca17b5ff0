package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/plan"
)

func TestMachineBudget_FailsOnlyAChangeThatMakesThingsWorse(t *testing.T) {
	// A cpx22 comes to €21.13, a cpx32 to €37.13 and a cax21 to €12.13. The price of a ccx33 is unknown.
	with := func(budget, machine string) fakefleet.Repo {
		return small.Replace(manifest, "cpx22", machine).Replace(manifest, "agents:", "budget: {monthlyMachines: "+budget+"}\nagents:")
	}
	onAWS := func(r fakefleet.Repo) fakefleet.Repo { return r.Append(manifest, "    provider: aws\n") }
	for name, tt := range map[string]struct {
		base, head fakefleet.Repo
		rejected   bool
		says       string
	}{
		"within":            {with("40 EUR", "cpx22"), with("40 EUR", "cpx32"), false, "take €37.13 of the budget of €40.00"},
		"to the cent":       {with("€37.13", "cpx22"), with("€37.13", "cpx32"), false, "take €37.13"},
		"above":             {with("30 EUR", "cpx22"), with("30 EUR", "cpx32"), true, "Over budget: 1 agent to resize"},
		"first machine":     {fakefleet.Repo{}, with("10 EUR", "cpx22"), true, "would cost €21.13 a month, which is above the budget of €10.00"},
		"further above":     {with("10 EUR", "cpx22"), with("10 EUR", "cpx32"), true, "> [!CAUTION]\n> - **Over budget.**"},
		"less above":        {with("10 EUR", "cpx32"), with("10 EUR", "cpx22"), false, "does not add to that"},
		"left alone":        {with("10 EUR", "cpx22"), with("10 EUR", "cpx22").Append("eng/SOUL.md", "x\n"), false, "does not add to that"},
		"lowered below":     {with("30 EUR", "cpx22"), with("10 EUR", "cpx22"), false, "lowered from €30.00 to €10.00"},
		"raised with it":    {with("30 EUR", "cpx22"), with("40 eur", "cpx32"), false, "Raises a budget: 1 agent to resize"},
		"raised alone":      {with("30 EUR", "cpx22"), with("400 EUR", "cpx22"), false, "> [!WARNING]\n> - **Budget raised.** The machines' budget goes from €30.00 to €400.00"},
		"removed":           {with("30 EUR", "cpx22"), small, false, "! budget raised: The machines' budget of €30.00 a month is removed"},
		"another currency":  {with("99 EUR", "cpx22"), onAWS(with("99 EUR", "cpx22")), true, "which has no amount in USD"},
		"both currencies":   {with("30 EUR + $50", "cpx22"), onAWS(with("30 EUR + $50", "cpx22")), false, "take $42.69 of the budget of $50.00"},
		"new unknown price": {with("99 EUR", "cpx22"), with("99 EUR", "ccx33"), true, "The price of ccx33 in fsn1 is unknown"},
		"old unknown price": {with("99 EUR", "ccx33"), with("99 EUR", "ccx33").Append("eng/SOUL.md", "x\n"), false, "whose price is unknown"},
		"from unknown":      {with("10 EUR", "ccx33"), with("10 EUR", "cpx22"), false, "Whether that is more than now is unknown"},
		"more than that":    {with("10 EUR", "ccx33"), with("10 EUR", "cpx22").Append(manifest, "  - {name: more, soulContent: Hello}\n"), true, "Over budget"},
		"base is broken":    {with("10 EUR", "cpx22").With(engYAML, "["), with("10 EUR", "cpx22"), false, "above the budget"},
	} {
		t.Run(name, func(t *testing.T) {
			p := between(t, tt.base, tt.head)
			require.NoError(t, p.Problems.Err())
			assert.Equal(t, tt.rejected, p.Rejected())
			assert.True(t, p.Notable())
			assert.Contains(t, everyFormat(t, p), tt.says)
		})
	}
}

func TestDailyBudget_IsADetailAndARiseStandsOut(t *testing.T) {
	base := small.Replace(manifest, "agents:", "budget: {dailyTokens: 500k}\nagents:")
	for own, want := range map[string][]string{
		"2M":     {"The daily budget of agent-eng goes from 500k to 2M tokens."},
		"500001": {"The daily budget of agent-eng goes from 500k to 500001 tokens."},
		"off":    {"The daily budget of agent-eng is removed; it was 500k tokens."},
		"100k":   nil,
	} {
		p := between(t, base, base.Append(manifest, "    budget: {dailyTokens: "+own+"}\n"))
		require.Len(t, p.Changes, 1)
		assert.Contains(t, p.Changes[0].Details[0], "daily token budget 500k → ")
		assert.False(t, p.Changes[0].Restarts)
		assert.Equal(t, want, p.Budget.Raised)
	}
}

func TestPrompt_CountsWhatReachesEachModelCall(t *testing.T) {
	const skill = "eng/skills/look/SKILL.md"
	base := small.With(skill, "---\nname: look\ndescription: Looks.\n---\nBody.\n").Replace(engYAML, "skills: []", "skills: [look]")
	for name, tt := range map[string]struct {
		head fakefleet.Repo
		by   int
	}{
		"soul":          {base.Append("eng/SOUL.md", "Be brief, {{OWNER_NAME}} é."), len("\nBe brief, Owner e.")},
		"description":   {base.Replace(skill, "Looks.", "Looks hard."), 5},
		"shorter":       {base.With("eng/SOUL.md", "You work.\n"), -10},
		"above the cap": {base.With("eng/USER.md", strings.Repeat("x", 5000)), 4000},
		"skill's body":  {base.Append(skill, "More.\n"), 0},
		"other file":    {base.With("eng/notes.md", "x\n"), 0},
		"seeded file":   {base.With("eng/BOOTSTRAP.md", "x\n"), 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := between(t, base, tt.head)
			require.Len(t, p.Changes, 1)
			if prompt := p.Changes[0].Prompt; tt.by == 0 {
				assert.Nil(t, prompt)
			} else {
				assert.Equal(t, tt.by, prompt.After.Characters-prompt.Before.Characters)
			}
		})
	}
	p := between(t, small, small.Append("eng/SOUL.md", strings.Repeat("x", 399)))
	assert.Equal(t, &plan.Prompt{Before: plan.Size{Characters: 19, EstimatedTokens: 5}, After: plan.Size{Characters: 419, EstimatedTokens: 105}}, p.Changes[0].Prompt)
	assert.Contains(t, p.Text(), "The prompt of agent-eng grows by 400 characters to 419: an estimated 100 tokens more in each model call.")
	assert.Contains(t, p.Markdown(plan.MarkdownOptions{}), "The prompt of `agent-eng` grows by 400")
}

func TestPrompt_NamesOnlyTheLargestMoves(t *testing.T) {
	base := fakefleet.Files(8)
	head := base
	for i := range 8 {
		head = head.Append(fakefleet.Dir(i)+"/SOUL.md", strings.Repeat("x", 100*(i+1)))
	}
	text := between(t, base, head).Text()
	assert.Equal(t, 5, strings.Count(text, "The prompt of"))
	assert.Contains(t, text, fmt.Sprint("The prompts of ", 3, " other agents move by less."))
	assert.NotContains(t, text, "grows by 10")
}
