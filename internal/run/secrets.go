package run

import (
	"context"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/secret"
)

// secrets are all that the host has held while this controller was attached.
type secrets struct {
	values   []string
	redactor secret.Redactor
	barred   []string // the forms that no commit may add
}

// learnSecrets asks the host, because a deploy from elsewhere may have given it values that this controller lacks.
func (r *Run) learnSecrets(ctx context.Context) error {
	return r.do(ctx, func(s *host.Session) error {
		values, variables, err := s.Secrets(ctx)
		for _, value := range values {
			r.secrets.add(value, true)
		}
		for _, v := range variables {
			if len(v.Value) >= secret.ShortestEncoded && fleet.MayBeSecret(v.Name, v.Value) {
				r.secrets.add(v.Value, fleet.MayBeSecret(v.Name, "") || looksRandom(v.Value))
			}
		}
		for _, value := range r.runner.Releases.Sensitive {
			if len(value) >= secret.ShortestEncoded {
				r.secrets.add(value, looksRandom(value))
			}
		}
		r.secrets.redactor = secret.NewRedactor(r.secrets.values...)
		return err
	})
}

// looksRandom tells a token from a setting, such as a time zone, that code may well hold.
func looksRandom(value string) bool {
	return len(value) >= 20 && strings.ContainsAny(value, "0123456789")
}

func (s *secrets) add(value string, barred bool) {
	if slices.Contains(s.values, value) {
		return
	}
	s.values = append(s.values, value)
	if barred && len(value) >= secret.ShortestEncoded {
		s.barred = append(s.barred, secret.Forms(value)...)
	}
}

func (s *secrets) in(text string) bool {
	return slices.ContainsFunc(s.barred, func(form string) bool { return strings.Contains(text, form) })
}

// Clean masks the host's secrets in text, and tokens that show by their prefix what they are.
// All text that a Run returns has been through it.
func (r *Run) Clean(text string) string {
	return r.secrets.redactor.Redact(strings.ToValidUTF8(text, "\uFFFD"))
}
