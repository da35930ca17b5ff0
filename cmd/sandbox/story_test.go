package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDemo_WalksThroughTheLoop(t *testing.T) {
	var out strings.Builder
	require.NoError(t, demo(t.Context(), &out, options{}))
	assert.Regexp(t, `(?s)are stand-ins.*3 agents to create.*3 agents created.*\+Give a source.*Updated, no restart.*press releases.*has started: 1\n.*clawup/test: failure.*resolved: true.*clawup/test: success`, out.String())
}
