package reconcile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/reconcile"
)

func TestAnUpdateOfASquadNamesOnlyTheAgentsThatChanged(t *testing.T) {
	f, qa := newFleet(t), agent("qa", nil)
	eng, pm := agent("eng", files{"SOUL.md": "new"}), agent("pm", files{"SOUL.md": "new"})
	f.apply(squad("studio", agent("eng", nil), agent("pm", nil), qa))

	first := f.apply(squad("studio", eng, agent("pm", nil), qa))
	parts := first[0].ByAgent()
	assert.Equal(t, []string{"eng"}, parts[0].Agents)
	assert.Equal(t, reconcile.HostReport{Host: "studio", Agents: []string{"pm", "qa"}, Outcome: reconcile.Unchanged}, parts[1])

	both := reconcile.Report{Hosts: first}.FollowedBy(f.apply(squad("studio", eng, pm, qa)))
	assert.Equal(t, []string{"qa"}, both.Hosts[0].Untouched)

	restart := f.apply(withEnv(squad("studio", agent("eng", nil), pm, qa), "NEW", "1"))
	assert.Empty(t, restart[0].Untouched)
}
