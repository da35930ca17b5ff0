package fleet

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/yamlfile"
)

// LockName is the file that pins remote identities and ClawHub skills.
const LockName = "clawup.lock"

const lockVersion = 1

var (
	commitShape     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-fA-F]{40}$`) })
	hubVersionShape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.+-]{0,127}$`) })
)

// pins is what a fleet has read from that file.
type pins struct {
	commits map[revision]string
	skills  map[string]string // versions, by hubName
}

// revision is a repo as the manifest names it. All identities in it share one pin.
type revision struct{ url, version string }

func (r revision) String() string { return Remote{URL: r.url, written: r.version}.String() }

func newPins() pins { return pins{map[revision]string{}, map[string]string{}} }

// lockFile is the stored form of pins.
type lockFile struct {
	Version    int `yaml:"version" required:"true"`
	Identities []struct {
		URL     string `yaml:"url" required:"true"`
		Version string `yaml:"identityVersion"`
		Commit  string `yaml:"commit" required:"true"`
	} `yaml:"identities"`
	Skills []struct {
		Name    string `yaml:"name" required:"true"`
		Version string `yaml:"version" required:"true"`
	} `yaml:"skills"`
}

// HubVersion returns the version at which an entry of Identity.HubSkills is installed: the one that the entry
// names after an @, or else its pin. It is empty for a skill with neither.
func (f *Fleet) HubVersion(slug string) string {
	name, version := identity.SplitHubSkill(slug)
	return cmp.Or(version, f.skills[hubName(name)])
}

// hubName evens out the spellings of one skill.
func hubName(name string) string { return strings.TrimPrefix(lower(name), "@") }

// pin holds a remote to its commit, if it has one. No pin overrules a commit in the manifest.
func (p pins) pin(r Remote) Remote {
	if commit := p.commits[revision{r.URL, r.written}]; commit != "" && !commitShape().MatchString(r.written) {
		r.Version, r.pinned = commit, true
	}
	return r
}

// held drops a version that is meant to move, so that plans name the source. A plan does not ask the remote which
// names are tags, so it goes by the name: a release has a digit in it, and main or latest has none.
func (r Remote) held() Remote {
	if !commitShape().MatchString(r.Version) && (!strings.ContainsAny(r.Version, "0123456789") || strings.HasPrefix(r.Version, "refs/heads/")) {
		r.Version = ""
	}
	return r
}

func shortCommit(commit string) string { return commit[:min(len(commit), 12)] }

func (l *loading) readLock() {
	name := path.Join(l.dir, LockName)
	l.paths = append(l.paths, name)
	if data, ok := l.readOptional(LockName); ok {
		l.pins = parseLock(name, data, &l.problems)
	}
}

func parseLock(name string, data []byte, problems *problem.List) pins {
	const mend = "; restore the file from Git history, or delete it and run `clawup lock`"
	doc := yamlfile.Parse(name, data, problems)
	if doc == nil {
		return pins{}
	}
	var file lockFile
	var faults problem.List
	doc.Decode(&file, &faults)
	at, p := doc.Root(), newPins()
	if file.Version > lockVersion {
		problems.Errorf(at.In("version").Position(), "a newer clawup wrote this file (format %d); upgrade clawup", file.Version)
		return pins{}
	}
	if *problems = append(*problems, faults...); faults.Failed() {
		return pins{}
	}
	for i, pin := range file.Identities {
		switch key := (revision{pin.URL, pin.Version}); {
		case !commitShape().MatchString(pin.Commit):
			problems.Errorf(at.In("identities", i, "commit").Position(), "this is not a full commit id"+mend)
		case p.commits[key] != "":
			problems.Errorf(at.In("identities", i).Position(), "%s is pinned twice; keep one of the two", key)
		default:
			p.commits[key] = lower(pin.Commit)
		}
	}
	for i, pin := range file.Skills {
		switch key := hubName(pin.Name); {
		case !hubVersionShape().MatchString(pin.Version):
			problems.Errorf(at.In("skills", i, "version").Position(), "this is not one exact version"+mend)
		case p.skills[key] != "":
			problems.Errorf(at.In("skills", i).Position(), "%s is pinned twice; keep one of the two", key)
		default:
			p.skills[key] = pin.Version
		}
	}
	return p
}

// marshal writes a blank line between pins, so that Git merges changes to neighbours.
func (p pins) marshal() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "# Written by `clawup lock`. Commit it.\nversion: %d\n\nidentities:\n", lockVersion)
	byName := func(a, b revision) int { return cmp.Or(cmp.Compare(a.url, b.url), cmp.Compare(a.version, b.version)) }
	for _, r := range slices.SortedFunc(maps.Keys(p.commits), byName) {
		fmt.Fprintf(&b, "\n  - url: %q\n", r.url)
		if r.version != "" {
			fmt.Fprintf(&b, "    identityVersion: %q\n", r.version)
		}
		fmt.Fprintf(&b, "    commit: %q\n", p.commits[r])
	}
	b.WriteString("\nskills:\n")
	for _, name := range slices.Sorted(maps.Keys(p.skills)) {
		fmt.Fprintf(&b, "\n  - name: %q\n    version: %q\n", name, p.skills[name])
	}
	return b.Bytes()
}
