//go:build e2e && linux

package main_test

import (
	"regexp"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
)

const (
	// What a preview could change or leave: files, the live gateway's agents and process, and its own folders, unit and processes.
	previewTraces = `find /etc/clawup /var/lib/clawup/files /var/lib/clawup/record/record.json ` + workspace + ` -type f -printf '%p %i %C@\n' | sort
		ls /var/lib/clawup/home/.openclaw/{agents,workspaces}; ` + gatewayPID + `
		find /run /tmp /var/tmp -maxdepth 1 -type d -name '*preview*'; systemctl list-units --all --no-legend 'clawup-preview*'
		grep -ls clawup-preview.service /proc/[0-9]*/cgroup || true`
	// Even OpenClaw's databases, and whatever else is on a disk or in /run, must not hold the pull request's text.
	previewText = `grep -rlsF 'You build '"ferries" /var/lib/clawup /etc/clawup /var/tmp /tmp /run /var/log || true`
)

// What tells one throw-away agent from another, whatever its files say.
var sideMarks = regexp.MustCompile(`/clawup-preview/[ab]\b|agent[=:][ab]\b|sessionId=\S+|\d\d:\d\d UTC`)

// expectPreview is for an agent-eng whose SOUL.md is about tunnels, and who remembers the river.
func (w *realWorld) expectPreview() {
	t := w.t
	const deployed, proposed, question = "You build tunnels now.", "You build ferries now.", "What do you build, Dear Engineer?"
	require.Contains(t, w.sh("agent-eng", "cat "+workspace+"/MEMORY.md"), "river")
	traces, asked := w.sh("agent-eng", previewTraces), len(w.model.Requests())

	w.repo.Commit("ferries", "Change", filesOf(fakefleet.Repo{"eng/SOUL.md": proposed + "\n"}))
	pull := w.repo.OpenPull(fakegithub.PullOptions{Head: "ferries"})
	pull.Comment(fakegithub.Maintainer, "/clawup ask agent-eng "+question)
	var answer string
	require.NoError(t, w.github.Wait(w.context(), func() bool {
		for _, c := range pull.Comments() {
			if strings.HasPrefix(c.Body, "<!-- clawup:answer") && !strings.Contains(c.Body, "⏳") {
				answer = c.Body
			}
		}
		return answer != ""
	}))
	pull.Close()
	require.Equal(t, 2, strings.Count(answer, "107 tokens (100 in, 7 out)</sub>\n\ndone"), answer)

	requests := w.model.Requests()[asked:]
	require.Len(t, requests, 2)
	shown := map[bool]string{}
	for _, r := range requests {
		assert.Empty(t, r.Tools)
		assert.Contains(t, r.Task(), question)
		assert.NotContains(t, r.Text(), "The river floods")
		assert.Equal(t, secretValue("SCRIPTED_API_KEY"), r.APIKey)
		shown[strings.Contains(r.Text(), proposed)] = sideMarks.ReplaceAllString(r.Text(), "")
	}
	require.Contains(t, shown[false], deployed)
	assert.Equal(t, strings.Replace(shown[false], deployed, proposed, 1), shown[true], "the two requests differ by the edit alone")

	assert.Equal(t, traces, w.sh("agent-eng", previewTraces))
	assert.Empty(t, w.sh("agent-eng", previewText))
	assert.Equal(t, 2, strings.Count(w.sh("agent-eng", "cat /var/lib/clawup/record/runs/*/*.tokens.json"), `"input":100`))
}
