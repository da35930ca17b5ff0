package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDemo_WalksThroughTheLoop(t *testing.T) {
	var out strings.Builder
	require.NoError(t, demo(t.Context(), &out))
	assert.Regexp(t, `(?s)are stand-ins.*2 agents to create.*2 agents created.*\+Give a source.*Updated, no restart.*press releases.*has started: 1\n$`, out.String())
}
