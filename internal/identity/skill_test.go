package identity

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/problem"
)

func TestBins_AreReadInEachSpellingThatOpenClawTakes(t *testing.T) {
	for metadata, want := range map[string][]string{
		`{"openclaw":{"requires":{"bins":["claude","git"]}}}`:                         {"claude", "git"},
		"\n  openclaw:\n    requires:\n      bins: [jq]":                              {"jq"},
		"\n  {\n    openclaw: {requires: {bins: ['jq',],},},\n  }":                    {"jq"},
		`'{"openclaw":{"requires":{"bins":"jq, rg"}}}'`:                               {"jq", "rg"},
		`{clawdbot: {requires: {bins: [jq]}}}`:                                        {"jq"},
		`{openclaw: {emoji: x}, clawdbot: {requires: {bins: [jq]}}}`:                  nil,
		`{openclaw: {requires: {anyBins: [jq]}}, other: {requires: {bins: [other]}}}`: nil,
		`just words`: nil,
	} {
		var problems problem.List
		front := readFrontmatter(File{Data: "---\ndescription: d\nmetadata: " + metadata + "\n---\n"}, &problems)
		assert.Empty(t, problems, metadata)
		assert.Equal(t, want, front.bins(), metadata)
	}
}
