package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDemo_WalksThroughTheLoop(t *testing.T) {
	var out strings.Builder
	require.NoError(t, demo(t.Context(), &out, options{}))
	assert.Regexp(t, `(?s)are stand-ins.*3 agents to create.*3 agents created.*\+Give a source.*Updated, no restart.*press releases.*has started: 1\n.*clawup/test: failure.*resolved: true.*clawup/test: success`, out.String())

	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	require.Contains(t, string(readme), "\n> ### ")
	for line := range strings.Lines(string(readme)) {
		if quoted, ok := strings.CutPrefix(line, "> "); ok {
			assert.Contains(t, out.String(), "│ "+quoted, "the README quotes the demo")
		}
	}
}
