package host

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/release"
)

// HookLimit is how long one hook may run.
const HookLimit = 10 * time.Minute

// pluginLimit is what equip.sh allows for one plugin.
const pluginLimit = 10 * time.Minute

// toolsFile writes /etc/clawup/live/tools, which the host's scripts read with source. No value in it is left unquoted.
type toolsFile struct{ strings.Builder }

func column[T any](f *toolsFile, name string, rows []T, value func(T) string) {
	words := make([]string, len(rows))
	for i, row := range rows {
		words[i] = value(row)
	}
	fmt.Fprintf(f, "%s=(%s)\n", name, quote(words...))
}

// function writes one that exports the variables and then runs the command.
func (f *toolsFile) function(name string, variables []release.EnvVar, command string) {
	fmt.Fprintf(f, "%s() {\n", name)
	for _, v := range variables {
		fmt.Fprintf(f, "export %s\n", quote(v.Name+"="+v.Value))
	}
	fmt.Fprintf(f, "%s\n}\n", command)
}

// renderTools takes the secrets' values by their IDs.
func renderTools(r *release.Release, secrets map[string]string) string {
	t, f := r.Tools, &toolsFile{}
	fmt.Fprintf(f, "openclaw_version=%s npm_registry=%s hook_seconds=%.0f\n", quote(r.Runtime.OpenClawVersion), quote(r.Runtime.NPMRegistry), HookLimit.Seconds())
	column(f, "programs", t.Programs, release.Program.Folder)
	column(f, "packages", t.Packages, func(name string) string { return name })
	column(f, "plugin_ids", t.Plugins, func(p release.Plugin) string { return p.ID })
	column(f, "plugin_specs", t.Plugins, func(p release.Plugin) string { return p.Spec })
	column(f, "plugin_sums", t.Plugins, func(p release.Plugin) string { return p.Integrity })
	column(f, "file_names", t.Files, func(file release.File) string { return file.Path })
	column(f, "file_texts", t.Files, func(file release.File) string { return file.Data })
	column(f, "needed", t.Needs, func(n release.Need) string { return n.Program })
	column(f, "needed_by", t.Needs, func(n release.Need) string { return n.Skill })

	for _, l := range t.Launchers {
		variables := slices.Clone(l.Env)
		for _, as := range l.KeyAs {
			if key, ok := secrets[l.Key]; ok && strings.HasPrefix(key, as.Prefix) {
				variables = append(variables, release.EnvVar{Name: as.Name, Value: key})
				break
			}
		}
		f.function("launch_"+l.Command, variables, `exec "$1" `+quote(l.Args...)+` "${@:2}"`)
	}
	for i, hook := range t.Hooks {
		variables := slices.Clone(hook.Env)
		for _, s := range hook.Secrets {
			if value, ok := secrets[s.Value]; ok {
				variables = append(variables, release.EnvVar{Name: s.Name, Value: value})
			}
		}
		// As an argument, the script would be in the list of processes.
		f.function(fmt.Sprint("hook_", i), variables, "cd "+quote(release.WorkspaceDir(hook.Agent))+"\nexec bash -e /dev/fd/3 3<<<"+quote(hook.Script))
	}
	return f.String()
}

func hexSum(integrity string) (string, error) {
	sum, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(integrity, "sha512-"))
	return hex.EncodeToString(sum), err
}

// install runs install.sh.
func (s *Session) install(ctx context.Context, url, registry string, args ...string) error {
	addresses := fmt.Sprintf("url = %q\n", url)
	if registry != "" {
		addresses += fmt.Sprintf("registry=%q", registry)
	}
	_, err := s.run(ctx, step{script: "install", args: args, input: []byte(addresses + "\n"), limit: longStep})
	return err
}

// InstallProgram puts a program beside the others, with the help of a runtime that is there. No agent has it before a switch.
func (s *Session) InstallProgram(ctx context.Context, p release.Program, r release.Runtime) (err error) {
	sum := p.Sum
	if p.Source == release.FromNPM {
		if sum, err = hexSum(p.Sum); err != nil {
			return fmt.Errorf("reading the checksum of %s: %w", p.Name, err)
		}
	}
	return s.install(ctx, p.Ref, r.NPMRegistry, append([]string{p.Source, p.Folder(), p.Name, p.Version, p.Ref, sum, p.Site, runtimeName(r)}, p.Check...)...)
}

// InstallPackages has apt install those that are missing. On the user's own computer it only names them, in an error.
func (s *Session) InstallPackages(ctx context.Context, t release.Tools) error {
	_, err := s.run(ctx, step{script: "packages", args: append([]string{t.APTMirror}, t.Packages...), limit: longStep})
	return err
}

// Tidy removes the programs and packages that were installed for a release other than the live one.
func (s *Session) Tidy(ctx context.Context) error {
	_, err := s.run(ctx, step{script: "tidy", limit: longStep})
	return err
}

// missingPrograms lists those that the machine's disk lacks, whatever the record says.
func (s State) missingPrograms(t release.Tools) []release.Program {
	return slices.DeleteFunc(slices.Clone(t.Programs), func(p release.Program) bool { return slices.Contains(s.programs, p.Folder()) })
}

// provisions reports whether the hook is a postProvision that has yet to run for this machine and this volume.
func (s State) provisions(h release.Hook) bool {
	return h.Once() && (!s.Installed() || !slices.Contains(s.provisioned, h.Digest))
}
