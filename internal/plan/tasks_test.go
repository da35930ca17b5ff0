package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlan_ShowsAChangeOfTasksThoughNoHostChanges(t *testing.T) {
	files := small.Append(manifest, "tasks: {system: file}\n")
	linear := small.Append(manifest, "    stateActions: {backlog: ignore, started: add}\ntasks: {system: linear, team: ENG, inbox: agent-eng, poll: 1m}\n")
	assert.Equal(t, `7 changes to the agents' work, and none to a host

! work: tickets now come from Linear, so whoever can write there can start an agent
! work: tasks.team: none → ENG
! work: tasks.folder: tasks → none
! work: tasks.secrets: none → LINEAR_API_KEY
! work: tasks.inbox: none → agent-eng
! work: tasks.poll: 30s → 1m
! work: stateActions of agent-eng: backlog=add → backlog=ignore, started=add
`, between(t, files, linear).Text())
	assert.Contains(t, between(t, linear, small).Text(), "! work: agents take no more tickets from Linear\n")
	assert.False(t, between(t, files, files.With("tasks/cart.md", "---\n---\n")).Notable())
}
