package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

// resolved is a set with its secrets looked up.
type resolved struct {
	set      *release.Set                 // with keyed stamps; a secret with no value has none
	values   map[string]map[string]string // by host, then by the secret's ID
	missing  []string                     // the names of required secrets that have no value, sorted
	redactor secret.Redactor
}

func (r *Reconciler) resolve(set *release.Set) (resolved, error) {
	stamped := new(*set)
	stamped.Releases = nil
	result := resolved{set: stamped, values: map[string]map[string]string{}}
	type answer struct {
		value string
		ok    bool
	}
	answers := map[string]answer{}
	hidden := slices.Clone(set.Sensitive)
	for _, original := range set.Releases {
		rel, values := *original, map[string]string{}
		rel.Secrets = slices.Clone(rel.Secrets)
		for i, s := range rel.Secrets {
			found, asked := answers[s.Name]
			if s.Name == "" {
				found = answer{s.Literal, true}
			} else if !asked && r.Secrets != nil {
				var err error
				if found.value, found.ok, err = r.Secrets(s.Name); err != nil {
					return resolved{}, fmt.Errorf("reading the secret %s: %w", s.Name, err)
				}
				answers[s.Name] = found
			}
			rel.Secrets[i].Stamp = ""
			if found.ok {
				values[s.ID], rel.Secrets[i].Stamp = found.value, r.Keys.Stamp(found.value)
				hidden = append(hidden, found.value)
			} else if !s.Optional {
				result.missing = append(result.missing, s.Name)
			}
		}
		for _, variable := range rel.Env {
			hidden = append(hidden, variable.Value)
		}
		hidden = append(hidden, r.Keys.GatewayTokens(rel.Host)...)
		stamped.Releases = append(stamped.Releases, &rel)
		result.values[rel.Host] = values
	}
	slices.Sort(result.missing)
	result.missing = slices.Compact(result.missing)
	result.redactor = secret.NewRedactor(hidden...)
	return result, nil
}

// MissingSecretsError names every required secret that has no value.
type MissingSecretsError struct {
	Names []string
}

func (e *MissingSecretsError) Error() string {
	return "no value for " + strings.Join(e.Names, ", ") + ": set each with `clawup secrets set NAME`"
}

// resolveAll is resolve for callers that cannot do without a required secret.
func (r *Reconciler) resolveAll(set *release.Set) (resolved, error) {
	result, err := r.resolve(set)
	if err == nil && len(result.missing) > 0 {
		err = &MissingSecretsError{result.missing}
	}
	return result, err
}
