package preview

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func reportOf(agents, evals int, text string) *Report {
	r := &Report{}
	for range agents {
		a := Agent{Name: "eng", Deployed: Side{Name: "eng"}, Proposed: Side{Name: "eng", WorkingTree: true}}
		for i := range evals {
			answer := Answer{Text: text, Missing: []string{text}}
			a.Results = append(a.Results, Result{Name: fmt.Sprint("eval ", i), Prompt: text, Verdict: Fails, Deployed: answer, Proposed: answer})
		}
		r.Agents = append(r.Agents, a)
	}
	return r
}

func TestMarkdown_FitsItsRoomAndKeepsEachVerdict(t *testing.T) {
	text := reportOf(3, 20, strings.Repeat("A long answer. ", 80)).Markdown(60_000, true)
	assert.LessOrEqual(t, len(text), 60_000)
	assert.Equal(t, 60, strings.Count(text, "| ❌ fails | ❌ fails |"))
}

func TestText_KeepsItsColumnsApart(t *testing.T) {
	text := reportOf(1, 1, "日本語のとても長い文章が続きます、そして改行されます。\x1b[2J\r\n\t"+strings.Repeat("x", 90)+" and so on, and on").Text(72)
	assert.NotContains(t, text, "\x1b")
	rows := 0
	for line := range strings.SplitSeq(text, "\n") {
		assert.LessOrEqual(t, cells(line), 72, line)
		if left, _, ok := strings.Cut(line, "│"); ok {
			rows++
			assert.Equal(t, 35, cells(left), line)
		}
	}
	assert.Greater(t, rows, 8)
	assert.Regexp(t, "Deployed +│ Working tree", text)
}

func TestSettle_BlamesTheChangeOnlyForWhatItDid(t *testing.T) {
	good, bad, none := Answer{Text: "a"}, Answer{Text: "b", Missing: []string{"a"}}, Answer{Failure: "down"}
	for _, c := range []struct {
		deployed, proposed Answer
		same               bool
		want               Verdict
	}{
		{good, good, false, Passes}, {good, bad, false, Broke}, {bad, good, false, Mended}, {bad, bad, false, Fails},
		{none, good, false, Passes}, {none, bad, false, Fails}, {good, none, false, NoAnswer}, {Answer{}, bad, true, Fails},
	} {
		r := Result{Name: "eval", Deployed: c.deployed, Proposed: c.proposed, Same: c.same}
		r.settle(false)
		assert.Equal(t, c.want, r.Verdict, c)
	}
}
