package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

// ToolsDir is where the agents find their programs and ClawHub skills, relative to their home.
// Each start of the gateway makes it anew.
const ToolsDir = ".clawup"

// Tools is what a host has besides OpenClaw. Its agents share all of it.
type Tools struct {
	Programs  []Program  `json:"programs,omitempty"`
	Launchers []Launcher `json:"launchers,omitempty"`
	Packages  []string   `json:"packages,omitempty"` // the system's, as name or name=version
	APTMirror string     `json:"aptMirror,omitempty"`
	Plugins   []Plugin   `json:"plugins,omitempty"`
	Files     []File     `json:"files,omitempty"` // text, directly in ToolsDir
	Hooks     []Hook     `json:"hooks,omitempty"` // in the order in which they run
	Needs     []Need     `json:"needs,omitempty"`
}

// The sources of a Program.
const (
	FromArchive = "archive"
	FromNPM     = "npm"
	FromClawHub = "clawhub"
)

// Program is a download that is installed in a folder of its own: a CLI, a toolchain or a ClawHub skill.
type Program struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"` // empty only for a skill with no pin
	Source  string `json:"source"`
	// Ref is the archive's address, or the name of the package or the skill.
	Ref string `json:"ref"`
	// Sum is the address of the archive's checksum file, or the package's integrity.
	// For a skill with no pin, it changes whenever the skill should be fetched again.
	Sum   string   `json:"sum,omitempty"`
	Site  string   `json:"site,omitempty"`  // a mirror of ClawHub
	Check []string `json:"check,omitempty"` // a command of the program's that must succeed
}

// Folder names the program's folder. Another download has another.
func (p Program) Folder() string {
	return p.Name + "-" + cmp.Or(p.Version, "latest") + "-" + digest(p.Ref + p.Sum + p.Site)[:12]
}

// Plugin is an OpenClaw plugin that has to be installed.
type Plugin struct {
	ID        string `json:"id"`
	Spec      string `json:"spec"` // for `openclaw plugins install`
	Integrity string `json:"integrity,omitempty"`
}

// Need is a program without which OpenClaw would hide a skill.
type Need struct {
	Skill   string `json:"skill"`
	Program string `json:"program"`
}

var programName = regexp.MustCompile(`^\w[\w.+-]*$`)

// toolbox gathers the tools of one host.
type toolbox struct {
	*builder
	Tools
	host   *fleet.Host
	claims map[string][2]string // what each thing is taken to be, and by which agent
}

func (b *builder) tools(h *fleet.Host) Tools {
	t := &toolbox{builder: b, host: h, claims: map[string][2]string{}}
	for _, a := range h.Agents {
		t.addCodingAgent(a)
		t.addDeps(a)
		t.addPlugins(a)
		t.addSkills(a)
		t.addHooks(a)
		for _, spec := range a.Packages {
			if name, _, _ := strings.Cut(spec, "="); t.claim(a, "the package "+name, spec, a.At.In("packages")) {
				t.Packages, t.APTMirror = append(t.Packages, spec), b.fleet.Mirror.APT
			}
		}
	}
	t.addGitConfig()
	slices.SortStableFunc(t.Hooks, func(a, b Hook) int { return strings.Compare(a.Kind, b.Kind) })
	var others []byte
	for i, p := range t.Programs {
		if p.Version == "" {
			if others == nil {
				others, _ = json.Marshal([]any{b.fleet.OpenClawVersion, t.Programs, t.Plugins}) // they hold only strings
			}
			t.Programs[i].Sum = digest(string(others))
		}
	}
	return t.Tools
}

// claim reports whether the host lacks the thing so far. A host has one version of each.
func (t *toolbox) claim(a *fleet.Agent, thing, version string, at yamlfile.Place) bool {
	earlier, taken := t.claims[thing]
	if !taken {
		t.claims[thing] = [2]string{version, a.Name}
	} else if earlier[0] != version {
		t.problems.Errorf(at.Position(), "the host %q has one version of %s, and %s asks for %s; give its agents the same, or separate hosts", t.host.Name, thing, earlier[1], earlier[0])
	}
	return !taken
}

func (t *toolbox) addDeps(a *fleet.Agent) {
	for _, name := range a.AllDeps() {
		dep, v := registry.Deps[name], a.Versions[name]
		if dep.WebSearch != "" {
			t.addPlugin(a, dep.WebSearch, dep.Plugin)
		}
		// The archives are for Linux, so a Mac uses the programs that it has.
		if dep.Archive == nil || t.host.Mac || !t.claim(a, name, v.Number, v.At) {
			continue
		}
		site := strings.TrimRight(cmp.Or(t.fleet.Mirror.Sites()[name], dep.Archive.Site), "/") + "/"
		fill := strings.NewReplacer("{version}", v.Number, "{build}", v.Build, "{arch}", dep.Archive.Arch[t.host.Arch]).Replace
		t.Programs = append(t.Programs, Program{
			Name: name, Version: v.Number, Source: FromArchive, Ref: site + fill(dep.Archive.File), Sum: site + fill(dep.Archive.Sums), Check: dep.Archive.Check,
		})
	}
}

func (t *toolbox) addPlugins(a *fleet.Agent) {
	for _, p := range a.Plugins {
		if p.Installable && !p.ControllerOnly {
			t.addPlugin(a, p.Name, p.NPM(t.fleet.OpenClawVersion))
		}
	}
}

func (t *toolbox) addPlugin(a *fleet.Agent, id string, pkg registry.NPM) {
	if spec := pluginSpec(id, pkg); t.claim(a, "the plugin "+id, spec, a.At.In("plugins")) {
		t.Plugins = append(t.Plugins, Plugin{ID: id, Spec: spec, Integrity: pkg.Integrity})
	}
}

// pluginSpec leaves a bare name for OpenClaw to look up, among its own plugins first.
func pluginSpec(id string, pkg registry.NPM) string {
	if pkg.Name != "" {
		id = "npm:" + pkg.Name
	}
	return withVersion(id, pkg.Version)
}

func withVersion(name, version string) string { return strings.TrimSuffix(name+"@"+version, "@") }

func (t *toolbox) addSkills(a *fleet.Agent) {
	for _, written := range a.Identity.HubSkills {
		ref, _ := identity.SplitHubSkill(written)
		slug, version := ref[strings.LastIndexAny(ref, "@/")+1:], t.fleet.HubVersion(written)
		if ref = strings.TrimPrefix(ref, "@"); ref != slug {
			ref = "@" + ref
		}
		if t.claim(a, "the ClawHub skill "+slug, withVersion(ref, version), a.Identity.At.In("skills")) {
			t.Programs = append(t.Programs, Program{Name: slug, Version: version, Source: FromClawHub, Ref: ref, Site: t.fleet.Mirror.ClawHub})
		}
	}
	at := a.Identity.At.In("skills").Position()
	for _, skill := range a.Identity.Bundled {
		for _, program := range skill.Bins {
			switch need := (Need{skill.Dir, program}); {
			case !programName.MatchString(program):
				t.problems.Errorf(at, "the skill %s requires %q, which is not the name of a program; mend its requires.bins", skill.Dir, program)
			case !a.HasShell():
				t.problems.Warnf(a.At.Position(), "the skill %s runs programs, which this agent cannot; add allow: [shell] if it may use this computer's shell", skill.Dir)
			case !slices.Contains(t.Needs, need):
				t.Needs = append(t.Needs, need)
			}
		}
	}
}

var gitConfigText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ", "\x00", "")

// addGitConfig names the author of commits. In a squad, that goes by the workspace that a repo is in.
func (t *toolbox) addGitConfig() {
	var config strings.Builder
	for i, a := range t.host.Agents {
		author := fmt.Sprintf("[user]\n\tname = \"%s\"\n\temail = %s@%s.invalid\n", gitConfigText.Replace(a.DisplayName), a.Name, t.fleet.StackName)
		if i == 0 {
			config.WriteString(author)
		} else {
			t.Files = append(t.Files, File{Path: "gitconfig-" + a.Name, Data: author})
			fmt.Fprintf(&config, "[includeIf \"gitdir:~/%s/\"]\n\tpath = gitconfig-%s\n", WorkspaceDir(a.Name), a.Name)
		}
	}
	for _, p := range t.Programs {
		if p.Source == FromArchive {
			config.WriteString(registry.Deps[p.Name].GitConfig)
		}
	}
	t.Files = append(t.Files, File{Path: "gitconfig", Data: config.String()})
}

// use has OpenClaw look in ToolsDir. Its shell would otherwise put the system's programs first.
func (c *config) use(t Tools) {
	for _, p := range t.Programs {
		if p.Source == FromClawHub {
			c.Skills.Load.ExtraDirs = []string{"~/" + ToolsDir + "/skills"}
		} else {
			c.Tools.Exec.PathPrepend = []string{"~/" + ToolsDir + "/bin"}
		}
	}
}
