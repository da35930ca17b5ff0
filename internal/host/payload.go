package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

var (
	folderName   = regexp.MustCompile(`^\w[\w.+-]*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// Payload is a release with the values of its secrets: all that goes to one host.
type Payload struct {
	Release *release.Release // with keyed stamps
	Sealed  *release.Release

	secrets, env, tools string // the files' content
}

// NewPayload fails if a host could not hold the release as it is. values holds each secret that has one, by its ID.
func NewPayload(r *release.Release, values map[string]string, keys secret.Keyring) (*Payload, error) {
	if err := checkNames(r); err != nil {
		return nil, err
	}
	secrets := map[string]string{release.GatewayTokenID: keys.GatewayToken(r.Host)}
	variables := append([]release.EnvVar(nil), r.Env...)
	for _, s := range r.Secrets {
		value, ok := values[s.ID]
		if !ok {
			continue
		}
		if !utf8.ValidString(value) {
			return nil, fmt.Errorf("the secret %s is not UTF-8 text: store it encoded, such as in base64", s.ID)
		}
		secrets[s.ID] = value
		if s.Env != "" {
			variables = append(variables, release.EnvVar{Name: s.Env, Value: value})
		}
	}
	var env strings.Builder
	for _, v := range variables {
		if !variableName.MatchString(v.Name) || strings.Contains(v.Value, "\x00") {
			return nil, fmt.Errorf("%q cannot be a variable: a name takes letters, digits and _, and a value anything but NUL", v.Name)
		}
		env.WriteString(v.Name + "=" + v.Value + "\x00")
	}
	tools := renderTools(r, values)
	if strings.Contains(tools, "\x00") {
		return nil, errors.New("a hook, or a secret that a hook or a coding agent gets, holds a NUL: remove it")
	}
	return &Payload{Release: r, Sealed: Seal(r, keys), secrets: string(must(json.Marshal(secrets))), env: env.String(), tools: tools}, nil
}

// fingerprint changes with anything that goes to the host.
func (p *Payload) fingerprint() string {
	return hash(string(must(json.Marshal(p.Sealed))) + string(p.Release.Config))
}

// checkNames guards the names that become paths on the host and lines of a plan.
func checkNames(r *release.Release) error {
	if !folderName.MatchString(runtimeName(r.Runtime)) {
		return fmt.Errorf("%q is not a version of OpenClaw", r.Runtime.OpenClawVersion)
	}
	for _, p := range r.Tools.Programs {
		if !folderName.MatchString(p.Folder()) {
			return fmt.Errorf("%q cannot be the name of a program's folder", p.Folder())
		}
	}
	for _, agent := range r.Agents {
		if !folderName.MatchString(agent.Name) {
			return fmt.Errorf("%q cannot be the name of an agent's folder", agent.Name)
		}
		for _, file := range agent.Files {
			if !fs.ValidPath(file.Path) || file.Path == "." || strings.ContainsFunc(file.Path, unicode.IsControl) {
				return fmt.Errorf("%q cannot be a path in the workspace of %s", file.Path, agent.Name)
			}
			if file.Path == "memory" {
				return fmt.Errorf("a file named memory would displace the memory folder of %s: rename it", agent.Name)
			}
		}
	}
	return nil
}
