package controller

import (
	"regexp"
	"slices"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/secret"
)

// Redactor masks the controller's own credentials, and any more values.
func (c Config) Redactor(more ...string) secret.Redactor {
	return secret.NewRedactor(append(c.credentials(), more...)...)
}

// Redactor returns what masks every secret that the fleet or its controller has.
func (f *Fleet) Redactor() func(string) string { return f.redactor().Redact }

// redactor knows each secret that this controller can read.
func (f *Fleet) redactor() secret.Redactor {
	values := slices.Concat(f.config.credentials(), f.releases.Sensitive)
	names := f.Files.SecretFile.Names()
	for _, r := range f.releases.Releases {
		values = append(values, f.reconciler.Keys.GatewayTokens(r.Host)...)
		for _, s := range r.Secrets {
			if values = append(values, s.Literal); s.Name != "" {
				names = append(names, s.Name)
			}
		}
	}
	for _, name := range githubTokens {
		values = append(values, f.own(name))
	}
	for _, s := range f.Files.TaskSecrets() {
		if values = append(values, s.Literal); s.Name != "" {
			values = append(values, f.own(s.Name))
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		value, _, _ := f.secret(name) // one that cannot be read is left to the redactor's patterns
		values = append(values, value)
	}
	return secret.NewRedactor(values...)
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m|\r$`)

// cleanOutput leaves no secret, and nothing that steers a terminal, in what a host has printed.
func cleanOutput(redactor secret.Redactor, text string) string {
	return markdown.Printable(redactor.Redact(colour.ReplaceAllString(text, "")))
}
