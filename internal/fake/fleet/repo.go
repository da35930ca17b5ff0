package fleet

import (
	"io/fs"
	"maps"
	"strings"
	"testing/fstest"
)

// Repo is a repo's files by path.
type Repo map[string]string

// Header is the top of a manifest, up to its list of agents. It has five lines.
const Header = "stackName: team\nprovider: hetzner\nregion: fsn1\ninstanceType: cpx22\nownerName: Owner\n"

// Identity is the least that an identity.yaml can say. It has eight lines.
func Identity(name string) string {
	return "name: " + name + "\ndisplayName: " + strings.ToUpper(name[:1]) + name[1:] + "\nrole: " + name +
		"\nemoji: mag\ndescription: An agent for tests\nvolumeSize: 20\nskills: []\ntemplateVars: [OWNER_NAME]\n"
}

// Small is a repo with one agent, agent-eng, whose entry is the manifest's last, on line 7.
func Small() Repo {
	return Repo{
		"clawup.yaml":       Header + "agents:\n  - identity: ./eng\n",
		"eng/identity.yaml": Identity("eng"),
		"eng/SOUL.md":       "You work for {{OWNER_NAME}}.\n",
	}
}

// With returns a copy with a file written.
func (r Repo) With(path, text string) Repo {
	changed := maps.Clone(r)
	changed[path] = text
	return changed
}

// Append returns a copy with text added to the end of a file.
func (r Repo) Append(path, text string) Repo { return r.With(path, r[path]+text) }

// Replace returns a copy with the first match in a file replaced. It panics if there is none.
func (r Repo) Replace(path, old, text string) Repo {
	if !strings.Contains(r[path], old) {
		panic(path + " does not hold " + old)
	}
	return r.With(path, strings.Replace(r[path], old, text, 1))
}

// Link is the content that FS turns into a symlink.
func Link(target string) string { return linkPrefix + target }

const linkPrefix = "\x00link:"

// FS returns the files. Those that start with #! can be run.
func (r Repo) FS() fstest.MapFS {
	files := fstest.MapFS{}
	for path, text := range r {
		files[path] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
		if target, ok := strings.CutPrefix(text, linkPrefix); ok {
			files[path] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		} else if strings.HasPrefix(text, "#!") {
			files[path].Mode = 0o755
		}
	}
	return files
}
