//go:build e2e || long

package server_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/leak"
	faketrello "github.com/clawup/clawup/internal/fake/trello"
)

func TestNoSecretShowsAndTextStaysTextOnGitHubTrelloAndFileBoards(t *testing.T) {
	t.Parallel()
	d, plant := newDesk(t, 1), leak.NewPlant(t)
	trello := leak.NewFront(t, d.trello.URL, "%q")
	d.config.Controller.Getenv = func(name string) string { return map[string]string{"TRELLO_API_URL": trello.URL}[name] }
	modelKey, _ := d.config.Controller.Fallback("ANTHROPIC_API_KEY")
	loud, _ := json.Marshal("Loud " + plant.Text + " " + leak.Printed(modelKey) + "\n```\n\n---\n" + plant.Text)
	title, _ := json.Marshal("Part " + modelKey + " " + plant.Text)
	var answered atomic.Int64
	d.start()
	work := func(tasks string, open func()) {
		d.use(tasks + ", " + seldom)
		d.gateway.Answer(func(fakegateway.Turn) (string, error) {
			answered.Add(1)
			return fakegateway.Result(json.RawMessage(fmt.Sprintf(`{"comment": %s, "append": %[1]s, "split": [{"title": %s, "description": %[1]s}]}`, loud, title))), nil
		})
		open()
		d.settle()
		require.EqualValues(t, 1, answered.Swap(0), tasks)
	}

	work("system: github", func() { d.issues.Open(d.repo, fake.Maintainer, plant.Text, forPM) })
	require.Len(t, d.issues.List(), 2)
	assert.Contains(t, fmt.Sprint(d.issues.List()), "Part [redacted]")

	work("system: file", func() {
		d.repo.Commit("main", plant.Text, file("tasks/door.md", fmt.Sprintf("---\ntitle: %q\nstate: Todo\nlabels: [%q]\n---\n", plant.Text, forPM)))
	})
	tickets := 0
	for path, f := range d.repo.Files("main") {
		if strings.HasPrefix(path, "tasks/") {
			tickets++
			body := regexp.MustCompile(`(?m)^---\n`).Split(f.Data, 3)[2]
			assert.Contains(t, body, "Loud")
			assertText(t, body)
		}
	}
	assert.Equal(t, 2, tickets)

	work("system: trello, board: "+faketrello.Board, func() {
		d.trello.Open("To Do", "ada", plant.Text, forPM)
		d.repo.Commit("main", "Have the board listed", file("README.md", "Hi.\n"))
	})
	assert.Contains(t, trello.Sent(), "Part [redacted]")
	trello.Quoting.Store(true)
	d.repo.Commit("main", "Have the board listed", file("README.md", "Ho.\n"))
	d.until("the board has refused", func() bool { return d.logged("Trello answered 403") > 0 })
	d.stop()

	// The App's own places are searched as the test ends.
	assert.Empty(t, leak.Find(d.secrets(), map[string]string{"a card": trello.Sent()}))
	for _, body := range trello.Bodies() {
		assertAllText(t, gjson.Parse(body))
	}
	d.assertAllPostedIsText()
}
