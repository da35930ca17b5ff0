package edit

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/internal/edit/splice"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/scaffold"
)

// member is an entry of the manifest.
type member struct {
	fleet.Entry
	index int
	name  string
	agent *fleet.Agent // nil if its identity cannot be read
}

func (d *Draft) members() []member {
	loaded := map[problem.Position]*fleet.Agent{}
	for _, h := range d.Fleet.Hosts {
		for _, a := range h.Agents {
			loaded[a.At.Position()] = a
		}
	}
	members := make([]member, len(d.Fleet.Agents))
	for i, entry := range d.Fleet.Agents {
		m := member{entry, i, lower(entry.Name), loaded[d.Fleet.At.In("agents", i).Position()]}
		if m.agent != nil {
			m.name = m.agent.Name
		}
		members[i] = m
	}
	return members
}

func lower(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func (d *Draft) find(name string) (member, error) {
	var names []string
	for _, m := range d.members() {
		if m.name == lower(name) {
			return m, nil
		}
		names = append(names, m.name)
	}
	if names == nil {
		return member{}, errors.New("the fleet has no agent yet; make one with `clawup add NAME`")
	}
	return member{}, fmt.Errorf("the fleet has no agent %q; %s", name, problem.Suggest(name, names))
}

// folder is where the member's identity is in the tree, or empty if it is not.
func (m member) folder() string {
	if m.agent == nil || m.agent.Remote != nil || m.Identity == "" {
		return ""
	}
	return path.Dir(m.agent.Identity.At.Position().File)
}

// sharers lists the other agents whose identity is in a folder, around it or linked to it.
func (d *Draft) sharers(m member) (names []string) {
	below := func(name, dir string) bool { return dir == "." || strings.HasPrefix(name+"/", dir+"/") }
	for _, other := range d.members() {
		if dir := other.folder(); other.index != m.index && dir != "" && (below(dir, m.folder()) || below(m.folder(), dir) ||
			slices.ContainsFunc(other.agent.Identity.Links, func(link string) bool { return below(link, m.folder()) })) {
			names = append(names, other.name)
		}
	}
	return names
}

// Enable lets an agent work, or pauses it.
func (d *Draft) Enable(name string, enabled bool) error {
	m, err := d.find(name)
	if err != nil {
		return err
	}
	state := map[bool]string{true: "enabled", false: "disabled: it keeps its memory, and takes no heartbeat and no work"}[enabled]
	if enabled == (m.Enabled == nil || *m.Enabled) {
		d.notef("%s is already %s.", m.name, state)
		return nil
	}
	d.notef("%s is %s.", m.name, state)
	if enabled && d.unset("agents", m.index, "enabled") == nil { // it cannot go if << brings it in
		return nil
	}
	return d.set(d.manifest, enabled, "agents", m.index, "enabled")
}

// Remove takes an agent out of the manifest. Its identity's folder goes too, if clawup could write it again.
func (d *Draft) Remove(name string) error {
	m, err := d.find(name)
	if err != nil {
		return err
	} else if len(d.Fleet.Agents) == 1 {
		return fmt.Errorf("%s is the last agent, and an empty list never retires a fleet; add another first, pause this one with `clawup disable %[1]s`, or retire the fleet with `clawup destroy`", m.name)
	}
	d.notef("Removed %s. Its memory stays where it ran, and returns if you add %[1]s again.", m.name)
	if dir := m.folder(); dir != "" {
		files, err := scaffold.Read(d.tree.FS, path.Join(d.tree.Dir, scaffold.Folder, path.Base(dir)))
		switch sharers := d.sharers(m); {
		case sharers != nil:
			d.notef("Kept %s, which is also used by %s.", d.fromManifest(dir), strings.Join(sharers, ", "))
		case err != nil || path.Dir(d.fromManifest(dir)) != scaffold.Folder || !scaffold.Untouched(files, path.Base(dir), m.agent.Identity.Description):
			d.notef("Kept %s, since it holds your own work.", d.fromManifest(dir))
		default:
			d.remove = dir
			d.notef("Deleted %s, which was as clawup wrote it.", d.fromManifest(dir))
		}
	}
	return d.unset("agents", m.index)
}

// Soul returns the file that holds an agent's soul. For a preset that takes a copy, which the draft makes.
func (d *Draft) Soul(name string) (string, error) {
	m, err := d.find(name)
	if err != nil {
		return "", err
	} else if m.SoulContent != "" {
		d.notef("The soul of %s is its soulContent, at %s.", m.name, d.Fleet.At.In("agents", m.index, "soulContent").Position())
		return d.manifest, nil
	}
	dir, err := d.own(m)
	if err != nil {
		return "", err
	} else if sharers := d.sharers(m); m.folder() != "" && sharers != nil {
		d.notef("This identity is also used by %s.", strings.Join(sharers, ", "))
	}
	return m.file(dir, scaffold.SoulFile), nil
}

// file finds one of the identity's files, whatever its letter case.
func (m member) file(dir, name string) string {
	if m.folder() != "" {
		for _, f := range m.agent.Identity.Files {
			if f.Path == name && !strings.HasPrefix(f.Origin, fleet.PresetPrefix) {
				return f.Origin
			}
		}
	}
	return path.Join(dir, name)
}

// own returns the folder of a member's identity, after giving it a copy of its preset if it has none.
func (d *Draft) own(m member) (string, error) {
	switch {
	case m.agent == nil:
		return "", fmt.Errorf("the identity of %s cannot be read; `clawup validate` says why", m.name)
	case m.agent.Remote != nil:
		return "", fmt.Errorf("the identity of %s is in another repo; change it there: %s", m.name, m.agent.Remote)
	case m.Identity != "":
		return m.folder(), nil
	}
	return d.eject(lower(m.Preset), m.name, m)
}

// Eject copies a preset into the repo, and points the agents that use it at the copy.
func (d *Draft) Eject(preset string) error {
	if !slices.Contains(identities.Presets, lower(preset)) {
		return fmt.Errorf("unknown preset %q; %s", preset, problem.Suggest(preset, identities.Presets))
	}
	users := slices.DeleteFunc(d.members(), func(m member) bool { return m.Identity != "" || lower(m.Preset) != lower(preset) })
	_, err := d.eject(lower(preset), lower(preset), users...)
	if len(users) == 0 {
		d.notef("No agent uses this preset. To add one: clawup add %s", lower(preset))
	}
	return err
}

func (d *Draft) eject(preset, name string, users ...member) (string, error) {
	files, err := scaffold.Preset(preset)
	if err != nil {
		return "", err
	}
	dir, err := d.create(name, files)
	if err != nil {
		return "", err
	}
	d.notef("Copied the preset %s to %s. It is yours now, and no longer follows clawup's releases.", preset, d.fromManifest(dir))
	for _, m := range users {
		rename := func(data []byte) ([]byte, error) {
			return splice.Rename(data, splice.Path{"agents", m.index, "preset"}, "identity")
		}
		if err := cmp.Or(d.change(d.manifest, rename), d.set(d.manifest, source(name), "agents", m.index, "identity")); err != nil {
			return "", err
		}
		d.notef("%s uses the copy.", m.name)
	}
	return dir, nil
}

// source is how the manifest names the identity that create makes.
func source(name string) string { return "./" + scaffold.Folder + "/" + name }

func (d *Draft) create(name string, files scaffold.Files) (string, error) {
	dir := d.real(path.Join(d.tree.Dir, source(name)))
	if d.exists(dir) {
		return "", fmt.Errorf("%s is there already; move it away first", d.fromManifest(dir))
	}
	for file, text := range files.Hinted(d.dir) {
		d.files[path.Join(dir, file)] = text
	}
	return dir, nil
}
