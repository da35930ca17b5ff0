package registry_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/registry"
)

func TestFullModel(t *testing.T) {
	for written, want := range map[string]string{
		" Claude-Opus-4-5 ": "anthropic/claude-opus-4-5", "gpt-5.2": "openai/gpt-5.2", "o3": "openai/o3", "gemini-3-pro": "google/gemini-3-pro",
		"kimi-code": "kimi/kimi-for-coding", "kimi/kimi-code": "kimi/kimi-for-coding", "kimi-k2.7-code": "moonshot/kimi-k2.7-code",
		"OpenRouter/Vendor/Name": "openrouter/Vendor/Name", "mine/gpt-5": "mine/gpt-5",
		"": "", "opus": "", "claudette": "", "anthropic/": "", "/gpt-5": "", "gpt-5 mini": "",
	} {
		got, ok := registry.FullModel(written)
		assert.Equal(t, want, got, written)
		assert.Equal(t, want != "", ok, written)
	}
}
