package registry

import "strings"

// DefaultModel is for an agent whose files name none.
const DefaultModel = "anthropic/claude-opus-4-6"

// ModelProvider is a service that OpenClaw knows how to call.
type ModelProvider struct {
	KeyVariable string
	KeyPrefix   string // how its keys start, if they have a prefix
	API         string // to name when the address is not the provider's own
	// OwnRuntime keeps turns in OpenClaw, which would otherwise hand them to a plugin of the provider's.
	OwnRuntime bool
	// BaseURL is set for a provider that OpenClaw knows only through a plugin. The config describes it, so that none is needed.
	BaseURL string
}

// ModelProviders is keyed by the part of a model's name before the first slash.
var ModelProviders = Table[ModelProvider]{
	"anthropic":  {KeyVariable: "ANTHROPIC_API_KEY", KeyPrefix: "sk-ant-"},
	"openai":     {KeyVariable: "OPENAI_API_KEY", KeyPrefix: "sk-", OwnRuntime: true},
	"google":     {KeyVariable: "GOOGLE_API_KEY", API: "google-generative-ai"},
	"openrouter": {KeyVariable: "OPENROUTER_API_KEY", KeyPrefix: "sk-or-"},
	"kimi":       {KeyVariable: "KIMI_API_KEY", KeyPrefix: "sk-kimi-", API: "anthropic-messages", BaseURL: "https://api.kimi.com/coding/"},
	"moonshot":   {KeyVariable: "MOONSHOT_API_KEY", KeyPrefix: "sk-", API: "openai-completions", BaseURL: "https://api.moonshot.ai/v1"},
}

// ModelAPIs are the protocols that a provider of the user's own may speak. The first is the default.
var ModelAPIs = []string{"openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai", "ollama"}

// modelFamilies has the provider of each family of models. A model's name is the family's, or goes on from it with a hyphen or a dot.
var modelFamilies = Table[string]{
	"claude": "anthropic",
	"gpt":    "openai", "o1": "openai", "o3": "openai", "o4": "openai",
	"gemini":    "google",
	"kimi-code": "kimi", "kimi-for-coding": "kimi",
	"kimi-k2": "moonshot", "kimi-k3": "moonshot",
}

// modelAliases has the names that a provider's own service does not take.
var modelAliases = Table[string]{"kimi/kimi-code": "kimi/kimi-for-coding"}

// FullModel returns a model's name as provider/model. It finds the provider of a bare name, such as claude-opus-4-5,
// and is false if it cannot. It does not check a provider that is written, which may be the fleet's own.
func FullModel(written string) (model string, ok bool) {
	written = strings.TrimSpace(written)
	provider, name, hasProvider := strings.Cut(written, "/")
	if provider = strings.ToLower(strings.TrimSpace(provider)); !hasProvider {
		name = provider
		provider = providerOf(name)
	}
	// Some APIs take the name as part of a URL, which a pull request's preview must not be able to steer.
	if provider == "" || name == "" || strings.ContainsAny(name, " \t\r\n?#%\\") || strings.Contains(name, "..") {
		return "", false
	}
	if model, ok = modelAliases[provider+"/"+name]; ok {
		return model, true
	}
	return provider + "/" + name, true
}

func providerOf(name string) string {
	for family, provider := range modelFamilies {
		if rest, ok := strings.CutPrefix(name, family); ok && (rest == "" || rest[0] == '-' || rest[0] == '.') {
			return provider
		}
	}
	return ""
}
