package review

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// remarkOf reads "author: text". The author clawup is the client itself, and its text is the marker's kind.
func remarkOf(id int, line string) github.Remark {
	author, text, _ := strings.Cut(line, ": ")
	r := github.Remark{ID: int64(id), Author: author, Text: text, Marked: strings.HasPrefix(text, "<!-- clawup:")}
	if author == "clawup" {
		r.Own, r.Marked, r.Kind = true, true, text
	}
	return r
}

func talkOf(lines ...string) talk {
	var thread github.ReviewThread
	for i, line := range lines {
		thread.Comments = append(thread.Comments, github.ThreadComment{Remark: remarkOf(i+1, line), Hidden: strings.HasSuffix(line, "folded")})
	}
	return talk{threads: []github.ReviewThread{thread}, voices: map[string]voice{"ann": byWriter, "bob": byWriter, "rabbit[bot]": byBot}}
}

func TestWaiting_Threads(t *testing.T) {
	const pasted = ": <!-- clawup:reply-1-declined -->\nNo."
	for conversation, through := range map[string]int64{
		"Ann: fix":                               1,
		"rabbit[bot]: fix":                       1,
		"clawup: test":                           1,
		"eve: fix":                               0,
		"eve: fix|ann: yes|eve: more":            2,
		"ann: <!-- nothing to see -->":           0,
		"ann: folded":                            0,
		"ann: fix|clawup: reply-1-declined":      0,
		"ann: a|clawup: reply-1-declined|eve: b": 0,
		"ann: a|clawup: reply-1-declined|bob: b": 3,
		"ann: a|bob: b|clawup: reply-1-declined": 2,
		"ann: fix|bob" + pasted:                  0,
		"ann: fix|github-actions[bot]" + pasted:  1,
		"ann: fix|rabbit[bot]" + pasted:          1,
		"ann: fix|eve" + pasted:                  1,
	} {
		var want []point
		if through != 0 {
			want = []point{{ID: "t1", Through: through}}
		}
		said := talkOf(strings.Split(conversation, "|")...)
		assert.Equal(t, want, said.waiting("head", nil), conversation)
		said.threads[0].Resolved = true
		assert.Empty(t, said.waiting("head", nil), conversation)
	}
}

func TestWaiting_ReviewsThatRequestChanges(t *testing.T) {
	const changes, comment = github.StateChangesRequested, github.StateCommented
	person := func(line string, state github.ReviewState) github.Review {
		return github.Review{Remark: remarkOf(0, line), State: state}
	}
	tester := func(commit, says string, state github.ReviewState) github.Review {
		r := github.Review{Remark: remarkOf(0, "clawup: test"), Commit: commit, State: state}
		r.Text = "Judged.\n<!-- check 1 " + says + " -->"
		return r
	}
	for name, c := range map[string]struct {
		reviews github.Reviews
		want    int
	}{
		"a writer's":             {github.Reviews{person("ann: no", changes), person("ann: hm", comment), person("bob: ok", github.StateApproved)}, 1},
		"since approved":         {github.Reviews{person("ann: no", changes), person("ann: ok", github.StateApproved)}, 0},
		"dismissed":              {github.Reviews{person("ann: no", github.StateDismissed)}, 0},
		"with no text":           {github.Reviews{person("ann: ", changes)}, 0},
		"an outsider's":          {github.Reviews{person("eve: no", changes)}, 0},
		"the tester's":           {github.Reviews{tester("head", "failed", changes)}, 1},
		"on clawup's own":        {github.Reviews{tester("head", "failed", comment)}, 1},
		"the tester's dismissed": {github.Reviews{tester("head", "failed", github.StateDismissed)}, 0},
		"of an earlier commit":   {github.Reviews{tester("old", "failed", changes)}, 0},
		"since passed":           {github.Reviews{tester("head", "failed", changes), tester("head", "passed", comment)}, 0},
	} {
		said := talkOf()
		said.threads, said.reviews = nil, c.reviews
		points := said.waiting("head", nil)
		assert.Len(t, points, c.want, name)
		assert.Empty(t, said.waiting("head", points), name)
	}
}

func TestWanted_AnUntrustedAuthorsOnlyAtTheCommitThatAWriterSaw(t *testing.T) {
	d := &desk{scene: &scene{facts: github.Pull{Head: "b"}, fleet: &fleet.Fleet{}}, labelled: true}
	ask := func(comment int64, commit string) bool {
		d.ledger.grant(flow.Request{Commit: commit, Answers: flow.Command{Comment: comment}})
		return d.wanted()
	}
	assert.False(t, d.wanted())
	assert.False(t, ask(2, "a"))
	assert.False(t, ask(1, "b"), "an older command")
	assert.True(t, ask(3, "b"))
	d.ledger.Parent, d.ledger.Pushed = "a", "b"
	assert.True(t, ask(4, "a"), "only the resolver's commit has come since")
}

func TestTakeDecisions_TakesExactlyTheGivenThreads(t *testing.T) {
	const one, two = `{"id":"t1","decision":"fixed","reply":"Done."}`, `{"id":"t2","decision":"fixed_another_way","reply":"Better."}`
	points := []point{{ID: "t1"}, {ID: "t2"}}
	for result, want := range map[string]string{
		`{}`:                                                          "no list of threads",
		`{"threads":[` + one + `]}`:                                   "no decision: t2",
		`{"threads":[` + one + `,` + one + `]}`:                       "t1 is there twice",
		`{"threads":[` + one + `,{"id":"t9"}]}`:                       `"t9" is not one of`,
		`{"threads":[` + one + `,` + two + `],"pull":7}`:              `unknown field "pull"`,
		`{"threads":[{"id":"t1","decision":"done","reply":"x"}]}`:     "must be fixed,",
		`{"threads":[{"id":"t1","decision":"declined","reply":" "}]}`: "has no reply",
	} {
		assert.ErrorContains(t, takeDecisions([]byte(result), points, true), want)
		assert.Equal(t, []point{{ID: "t1"}, {ID: "t2"}}, points)
	}
	require.NoError(t, takeDecisions([]byte(`{"threads":[`+two+`,`+one+`]}`), points, true))
	require.NoError(t, takeDecisions([]byte(`{"threads":[{"id":"t1","decision":"declined","reply":"No."}]}`), points, false))
	assert.Equal(t, []point{{ID: "t1", Outcome: declined, Reply: "No."}, {ID: "t2", Outcome: fixedAnotherWay, Reply: "Better."}}, points)
}

func TestQuote_KeepsTheFirstAndLastRemarksOfALongThread(t *testing.T) {
	var lines []string
	for i := range 100 {
		lines = append(lines, fmt.Sprint("ann: number ", i+1, " ", strings.Repeat("x", 1000)))
	}
	q := talkOf(lines...).quote(point{ID: "t1", Through: 99}, 1000)
	require.Len(t, q.Comments, 2)
	assert.Regexp(t, "^number 1 x+…number 99 x+…$", q.Comments[0].Text+q.Comments[1].Text)
	assert.LessOrEqual(t, len(q.Comments[0].Text+q.Comments[1].Text), 1000)
	assert.Equal(t, 97, q.LeftOut)
}

func TestSummary_FitsWithTheMostAndLongestReplies(t *testing.T) {
	random, noise := rand.NewChaCha8([32]byte{1}), make([]byte, 1500)
	l, said := ledger{Round: &round{}}, talk{}
	for i := range 3 * mostPoints {
		_, _ = random.Read(noise)
		reply := "--> é|" + hex.EncodeToString(noise)
		remark := github.Remark{ID: int64(i + 1), URL: strings.Repeat("u", 80), Own: true, Kind: "reply-1-declined", Text: "Declined.\n\n" + reply}
		said.threads = append(said.threads, github.ReviewThread{Path: "a|b", Comments: []github.ThreadComment{{Remark: remark}}})
		if i < mostPoints {
			l.Round.Points = append(l.Round.Points, point{ID: fmt.Sprint("t", i), Outcome: declined, Reply: reply})
		}
	}
	l.fit()
	assert.LessOrEqual(t, len(l.hidden()), mostLedgerBytes)
	read, err := readLedger(l.hidden() + "\nmore")
	require.NoError(t, err)
	assert.Equal(t, l.Round, read.Round)
	for _, room := range []int{8000, github.MaxText} {
		table := said.table(nil, room)
		assert.LessOrEqual(t, len(table), room)
		assert.True(t, utf8.ValidString(table))
		assert.Contains(t, table, fmt.Sprintf("no room for %d more", len(said.threads)-strings.Count(table, "\n| [")))
	}
	_, err = readLedger("<!-- ledger:AAAA -->")
	assert.ErrorIs(t, err, errLedger)
}
