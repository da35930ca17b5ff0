// Package identity reads an identity: the folder that says what an agent is.
package identity

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

// Manifest is the content of identity.yaml.
type Manifest struct {
	Name         string   `yaml:"name" required:"true"`
	DisplayName  string   `yaml:"displayName" required:"true"`
	Role         string   `yaml:"role" required:"true"`
	Emoji        string   `yaml:"emoji" required:"true"`
	Description  string   `yaml:"description" required:"true"`
	VolumeSize   float64  `yaml:"volumeSize" required:"true"`
	Skills       []string `yaml:"skills" required:"true"`
	TemplateVars []string `yaml:"templateVars" required:"true"`

	Model           string                    `yaml:"model"`
	BackupModel     string                    `yaml:"backupModel"`
	HeartbeatModel  string                    `yaml:"heartbeatModel"`
	CodingAgent     string                    `yaml:"codingAgent"`
	InstanceType    string                    `yaml:"instanceType"`
	Deps            []string                  `yaml:"deps"`
	Packages        []string                  `yaml:"packages"`
	Plugins         []string                  `yaml:"plugins"`
	PluginDefaults  map[string]map[string]any `yaml:"pluginDefaults"`
	RequiredSecrets []string                  `yaml:"requiredSecrets"`
	StateActions    map[string]string         `yaml:"stateActions"`
	Hooks           registry.Hooks            `yaml:"hooks"`
	LinearRouting   any                       `yaml:"linearRouting"` // in early files; it has no effect
}

// Identity is a loaded folder. Agents share it, so treat it as read-only.
type Identity struct {
	Manifest
	At        yamlfile.Place // of the manifest
	Files     []File         // the workspace, sorted by path
	Bundled   []Skill
	HubSkills []string // ClawHub slugs
	Evals     []Eval
	Described map[string]registry.Plugin
	// Links are the paths that symlinks led through, from the root of the repo.
	Links []string
	Size  int // of all files, in bytes
}

var manifestNames = []string{"identity.yaml", "identity.yml", "identity.json"}

// IsManifest reports whether a file's name is that of an identity's manifest.
func IsManifest(name string) bool { return slices.Contains(manifestNames, strings.ToLower(name)) }

// Load reads the identity in a folder of a repo. It never reads outside the repo. Problems name files as
// prefix plus their path in the repo. The identity is nil if its manifest could not be read; if there is none
// at all, so are the problems, since only the caller knows what line to blame.
func Load(repo fs.FS, dir, prefix string) (*Identity, problem.List) {
	return Read(repo, dir, prefix).Parse()
}

// Parse is the second half of Load. It uses the folder up.
func (r *Folder) Parse() (*Identity, problem.List) {
	id := &Identity{Links: r.links, Size: r.size}

	manifest := r.takeManifest()
	if manifest == nil {
		return nil, r.problems
	}
	doc := yamlfile.Parse(manifest.Origin, []byte(manifest.Data), &r.problems)
	if doc == nil {
		return nil, r.problems
	}
	doc.Decode(&id.Manifest, &r.problems)
	id.At = doc.Root()

	described := 0
	for _, f := range r.files {
		if ext := path.Ext(f.Path); path.Dir(f.Path) == "plugins" && (ext == ".yaml" || ext == ".yml") {
			if described += len(f.Data); described > maxDescribed {
				r.fail(path.Join(r.top, f.Path), "with this file the plugins' descriptions pass the limit of %d KiB; shorten them", maxDescribed>>10)
				return nil, r.problems
			}
			id.describePlugin(f, &r.problems)
		} else {
			id.Files = append(id.Files, f.prepared(&r.problems))
		}
	}
	id.Files = withKnownNames(id.Files, &r.problems)
	id.readSkills(&r.problems)
	id.takeEvals(&r.problems)
	return id, r.problems
}

// takeManifest removes the manifest from the files read, and returns it.
func (r *Folder) takeManifest() (manifest *File) {
	for _, name := range manifestNames {
		i := slices.IndexFunc(r.files, func(f File) bool { return strings.EqualFold(f.Path, name) })
		switch {
		case i < 0:
		case manifest == nil:
			manifest = new(r.files[i])
			r.files = slices.Delete(r.files, i, i+1)
		case name == "identity.yml":
			r.problems.Errorf(problem.Start(r.files[i].Origin), "identity.yaml is here too; keep one of the two")
		}
	}
	return manifest
}

// Over returns the identity with base's files added where it has none of its own.
func (id *Identity) Over(base []File) *Identity {
	files := map[string]File{}
	for _, f := range slices.Concat(base, id.Files) {
		files[f.Path] = f
	}
	merged := *id
	merged.Files = slices.SortedFunc(maps.Values(files), byPath)
	return &merged
}

func byPath(a, b File) int { return strings.Compare(a.Path, b.Path) }

func (id *Identity) describePlugin(f File, problems *problem.List) {
	doc := yamlfile.Parse(f.Origin, []byte(f.Data), problems)
	if doc == nil {
		return
	}
	var p registry.Plugin
	doc.Decode(&p, problems)
	oneOf := func(value string, known []string, at ...any) {
		if value != "" && !slices.Contains(known, value) {
			problems.Errorf(doc.Root().In(at...).Position(), "unknown %s %q; %s", at[len(at)-1], value, problem.Suggest(value, known))
		}
	}
	oneOf(p.ConfigPath, []string{registry.InPlugins, registry.InChannels}, "configPath")
	var resolvable []string
	for key, s := range p.Secrets {
		oneOf(s.Scope, []string{registry.ScopeAgent, registry.ScopeGlobal}, "secrets", key, "scope")
		if s.AutoResolvable {
			resolvable = append(resolvable, key)
		}
	}
	if p.WebhookSetup != nil {
		oneOf(p.WebhookSetup.SecretKey, registry.Table[registry.Secret](p.Secrets).Names(), "webhookSetup", "secretKey")
	}
	for key := range p.Hooks.Resolve {
		if !slices.Contains(resolvable, key) {
			problems.Errorf(doc.Root().In("hooks", "resolve", key).Position(), "%q is not one of the plugin's secrets with autoResolvable: true; add it under secrets", key)
		}
	}
	if _, twice := id.Described[p.Name]; twice {
		problems.Errorf(doc.Root().In("name").Position(), "another file describes the plugin %q; keep one of the two", p.Name)
	}
	if id.Described == nil {
		id.Described = map[string]registry.Plugin{}
	}
	id.Described[p.Name] = p
}
