package command

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/github"
)

func wordsIn(body string) []string {
	found, _ := parse(body)
	return found
}

func TestOnlyALineOfPlainTextIsACommand(t *testing.T) {
	for body, want := range map[string][]string{
		"/clawup":                {""},
		"/clawup plan\r\nthanks": {"plan"},
		"\ufeff  /CLAWUP\tRestart\u00a0 `Eng`  \r\n":        {"restart eng"},
		"Looks good.\n/clawup apply":                        {"apply"},
		"/clawup plan\n-- \nSent by mail":                   {"plan"},
		"> /clawup apply\n\n/clawup status":                 {"status"},
		"/clawup plan\n\n/clawup PLAN":                      {"plan"},
		"/clawup plan\n/clawup apply":                       {"plan", "apply"},
		"<details>\n\nLog\n\n</details>\n\n/clawup plan":    {"plan"},
		"<pre>\nLog\n</pre>\n\n/clawup plan":                {"plan"},
		"/clawup logs ghp_0123456789abcdefghij":             {"logs [redacted]"},
		"> /clawup apply":                                   nil,
		"> She wrote:\n/clawup apply":                       nil,
		"```\n/clawup apply\n```":                           nil,
		"~~~\n\n/clawup apply":                              nil,
		"    /clawup apply":                                 nil,
		"`/clawup apply`":                                   nil,
		"Try `this\n/clawup apply\n`":                       nil,
		"<!--\n\n/clawup apply\n\n-->":                      nil,
		"Hello <!--\n/clawup apply\n-->":                    nil,
		"<blockquote>\n\n/clawup apply\n\n</blockquote>":    nil,
		"Try <code>\n/clawup apply\n</code>":                nil,
		"- /clawup apply":                                   nil,
		"1. First\n\n   /clawup apply":                      nil,
		"# /clawup apply":                                   nil,
		"Then run /clawup apply":                            nil,
		"Then **run** /clawup apply":                        nil,
		"/clawupper apply\n/clawup/apply\n\\/clawup apply ": nil,
	} {
		assert.Equal(t, want, wordsIn(body), "%q", body)
	}
}

func TestJobKeepsOnlyAFewWordsOfTheComment(t *testing.T) {
	jobs := JobsFor(github.Commented{Body: "Private thoughts.\n\n/clawup " + strings.Repeat(strings.Repeat("é", 500)+" ", 50)})
	require.Len(t, jobs, 1)
	stored, err := json.Marshal(jobs[0])
	require.NoError(t, err)
	assert.Less(t, len(stored), 600)
	assert.NotContains(t, string(stored), "thoughts")
}

func TestOnlyTheStartOfALongCommentIsRead(t *testing.T) {
	long := strings.Repeat("A line of a log.\n", 3000)
	assert.Equal(t, []string{"plan"}, wordsIn("/clawup plan\n"+long))
	assert.Empty(t, wordsIn(long[:2*reach-len("\n/clawup apply")]+"\n/clawup apply is what not to write"))
}
