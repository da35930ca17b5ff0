package fleet

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

var (
	versionShape = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?$`)
	sha256Shape  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{64}$`) })
)

// lower evens out a name in which letter case and outer spaces mean nothing.
func lower(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// checkSettings checks the manifest's top level and fills in its defaults.
func (l *loading) checkSettings() {
	l.StackName = l.name(l.StackName, "stackName", l.At.In("stackName"))
	l.checkProviders()

	l.OpenClawVersion = cmp.Or(strings.TrimPrefix(lower(l.OpenClawVersion), "v"), registry.OpenClawVersion)
	if at := l.At.In("openclawVersion"); !versionShape.MatchString(l.OpenClawVersion) {
		l.errorf(at, "openclawVersion must be one exact version, such as %s", registry.OpenClawVersion)
	} else if registry.OpenClawIntegrity[l.OpenClawVersion] == "" {
		l.warnf(at, "clawup has been tested with OpenClaw %s only; each host checks its config before it switches", strings.Join(registry.OpenClawIntegrity.Names(), ", "))
	}

	l.checkOwner()
	l.checkMirror()
	l.checkNetwork()
	l.checkControllersSecrets()
	l.checkNotify()
	l.settleWork()
	l.settleTasks()
	l.settleBudget()
	for name, endpoint := range l.ModelProviders {
		at := l.At.In("modelProviders", name)
		if !nameShape.MatchString(name) {
			l.errorf(at, "a model provider's name is lower-case letters, digits and hyphens")
		}
		l.checkURL(endpoint.BaseURL, at.In("baseUrl"))
		if endpoint.API != "" && !slices.Contains(registry.ModelAPIs, endpoint.API) {
			l.errorf(at.In("api"), "unknown api %q; %s", endpoint.API, problem.Suggest(endpoint.API, registry.ModelAPIs))
		}
	}
	l.model(setting{l.DefaultModel, l.At.In("defaultModel")})
	l.model(first(setting{l.HeartbeatModel, l.At.In("heartbeatModel")}))
	for name := range l.TemplateVars {
		l.checkVariable(name, l.At.In("templateVars", name))
		if _, isReference := reference(l.TemplateVars[name]); isReference {
			l.errorf(l.At.In("templateVars", name), "a template variable is written into files, so it cannot be a secret; move %s to an agent's envVars", name)
		}
	}
}

func (l *loading) checksum(written string, in yamlfile.Place, key string) string {
	sum := lower(written)
	if sum != "" && !sha256Shape().MatchString(sum) {
		l.errorf(in.In(key), "%s must be 64 hexadecimal digits, as sha256sum prints them", key)
	}
	return sum
}

func (l *loading) checkURL(text string, at yamlfile.Place) {
	u, err := url.Parse(text)
	switch {
	case text == "":
	case err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || strings.ContainsAny(text, " \t\n"):
		l.errorf(at, "this must be a URL that starts with https:// or http://")
	case u.User != nil || u.RawQuery != "":
		l.errorf(at, "this URL holds a credential or a query; remove it, and treat a credential as leaked")
	}
}

// setting is a value and the place that gives it.
type setting struct {
	value string
	at    yamlfile.Place
}

// first returns the first setting that has a value, in order of precedence.
func first(settings ...setting) setting {
	for _, s := range settings {
		if s.value = strings.TrimSpace(s.value); s.value != "" {
			return s
		}
	}
	return setting{}
}

// model checks a model's name and returns it as provider/model.
func (l *loading) model(s setting) string {
	if s.value == "" {
		return ""
	}
	model, ok := registry.FullModel(s.value)
	provider, _, _ := strings.Cut(model, "/")
	_, builtIn := registry.ModelProviders[provider]
	_, own := l.ModelProviders[provider]
	switch {
	case !ok:
		l.errorf(s.at, "the model %q must be written as provider/model, such as %s", s.value, registry.DefaultModel)
	case !builtIn && !own:
		known := append(registry.ModelProviders.Names(), registry.Table[Endpoint](l.ModelProviders).Names()...)
		l.errorf(s.at, "unknown model provider %q, which modelProviders does not describe; %s", provider, problem.Suggest(provider, known))
	default:
		return model
	}
	return ""
}
