package leak_test

import (
	"encoding/base64"
	"fmt"
	"html"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/leak"
	"github.com/clawup/clawup/internal/markdown"
)

func TestEachSpellingIsFound(t *testing.T) {
	const value = "a secret's_value/with@signs"
	inBase64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, text := range []string{
		value, fmt.Sprintf("%+q", markdown.Text(value)), html.EscapeString(value), url.QueryEscape(value), url.PathEscape(value),
		fmt.Sprintf("%x", value), inBase64(value), inBase64("x" + value), inBase64("x:" + value + "\n"),
	} {
		assert.Contains(t, leak.In("<"+text+">", "another secret", value), "value 2 is in", text)
		assert.Empty(t, leak.In(text, "another secret"))
	}
}
