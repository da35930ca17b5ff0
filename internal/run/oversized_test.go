package run

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/heap"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/secret"
)

func TestResultIn_AnAnswerThatFillsAMessageCostsLittle(t *testing.T) {
	fill := func(piece string) string { return strings.Repeat(piece, 24<<20/len(piece)) }
	clean := secret.NewRedactor("a secret").Redact
	for name, answer := range map[string]string{
		"numbers": `{"a": [` + fill("0,") + "0]}",
		"a text":  `{"a": "` + fill("x") + `"}`,
		"objects": "{\"a\": [\n" + fill("{},\n") + "{}]}",
	} {
		var err error
		assert.Less(t, heap.MiB(func() { _, err = resultIn(answer, clean) }), 50, name)
		assert.ErrorContains(t, err, "longer than", name)
	}
	_, err := resultIn("{\"a\": [\n"+strings.Repeat("{},\n", 1001)+"{}", clean)
	require.ErrorContains(t, err, "not valid JSON", "no part of a result is taken for the whole")
	result, err := resultIn(strings.Repeat("Thinking.\n", 50_000)+`{"a": 1}`, clean)
	require.NoError(t, err)
	assert.JSONEq(t, `{"a": 1}`, string(result))
}

func BenchmarkResultIn(b *testing.B) {
	answer := strings.Repeat("{\n", gateway.MaxAnswer/2)
	for b.Loop() {
		_, err := resultIn(answer, strings.TrimSpace)
		require.Error(b, err)
	}
}
