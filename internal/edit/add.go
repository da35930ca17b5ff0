package edit

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/edit/splice"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/scaffold"
)

// Agent is what to add. For an agent that is there already, an empty field leaves things as they are.
type Agent struct {
	Name                               string
	Role                               string // a sentence
	Preset                             string
	Host, Personality, Model, Schedule string
}

// Add gives the fleet an agent with an identity of its own, or updates the one of that name.
func (d *Draft) Add(a Agent) (err error) {
	if a.Name, err = fleet.CheckName(a.Name); err != nil {
		return err
	}
	a.Role, a.Preset = strings.Join(strings.Fields(a.Role), " "), lower(a.Preset)
	if m, err := d.find(a.Name); err == nil {
		return d.update(m, a)
	} else if name := strings.TrimPrefix(a.Name, "agent-"); name == "owner" || name == "all" {
		return fmt.Errorf("@%s has a meaning already, and an agent of that name would take those mentions; choose another", name)
	}
	dir := d.real(path.Join(d.tree.Dir, source(a.Name)))
	if kept, _ := identity.Load(d.tree.FS, dir, ""); kept != nil {
		d.notef("Added %s, with the identity that was in %s.", a.Name, d.fromManifest(dir))
		m := member{Entry: fleet.Entry{Identity: dir}, index: len(d.Fleet.Agents), name: a.Name, agent: &fleet.Agent{Identity: kept}}
		err = d.revise(m, a)
	} else {
		err = d.newIdentity(a)
	}
	if err != nil {
		return err
	}
	a.Host = cmp.Or(a.Host, d.usualHost())
	entry := append(splice.Map{{Key: "name", Value: a.Name}, {Key: "identity", Value: source(a.Name)}}, a.settings()...)
	return d.change(d.manifest, func(data []byte) ([]byte, error) { return splice.Append(data, splice.Path{"agents"}, entry) })
}

func (a Agent) settings() splice.Map {
	all := splice.Map{{Key: "host", Value: a.Host}, {Key: "personality", Value: a.Personality}, {Key: "model", Value: a.Model}, {Key: "schedule", Value: a.Schedule}}
	return slices.DeleteFunc(all, func(p splice.Pair) bool { return p.Value == "" })
}

func (a Agent) wakes() bool {
	return a.Schedule != "" && !slices.Contains([]string{"off", "no", "false"}, lower(a.Schedule))
}

// usualHost puts the agents on this computer behind one gateway. Elsewhere a shared host is the user's choice.
func (d *Draft) usualHost() string {
	if d.Fleet.Provider != registry.LocalProvider {
		return ""
	}
	if hosts := d.Fleet.Hosts; len(hosts) == 1 && hosts[0].Local() {
		return hosts[0].Name
	}
	return scaffold.SquadHost
}

func (d *Draft) newIdentity(a Agent) error {
	id := scaffold.Identity{Name: a.Name, Preset: cmp.Or(a.Preset, scaffold.PresetFor(a.Role, a.Name)), Role: a.Role, Heartbeat: a.wakes()}
	files, err := id.Files()
	if err != nil {
		return err
	}
	dir, err := d.create(a.Name, files)
	if id.Preset == "" {
		d.notef("Added %s. Its files are in %s.", a.Name, d.fromManifest(dir))
	} else {
		d.notef("Added %s, from the preset %s. Its files are in %s.", a.Name, id.Preset, d.fromManifest(dir))
	}
	return err
}

func (d *Draft) update(m member, a Agent) error {
	if err := d.revise(m, a); err != nil {
		return err
	}
	for _, p := range a.settings() {
		if err := d.set(d.manifest, p.Value, "agents", m.index, p.Key); err != nil {
			return err
		}
	}
	if len(d.files) == 0 {
		d.notef("%s is in the fleet already, and nothing changed.", m.name)
	} else {
		d.Notes = slices.Insert(d.Notes, 0, "Updated "+m.name+".")
	}
	return nil
}

// revise brings an identity that exists up to the role and the schedule.
func (d *Draft) revise(m member, a Agent) error {
	needsList := a.wakes() && m.agent != nil && m.Identity+m.Preset != "" &&
		!slices.ContainsFunc(m.agent.Identity.Files, func(f identity.File) bool {
			return f.Path == scaffold.HeartbeatFile && f.Data != scaffold.NoChecklist
		})
	sharers := d.sharers(m)
	switch {
	case a.Preset != "":
		return fmt.Errorf("%s has an identity already, which --preset would replace; leave the flag out, or choose another name", m.name)
	case a.Role == "" && !needsList:
		return nil
	case a.Role != "" && m.SoulContent != "":
		return fmt.Errorf("the soul of %s is its soulContent; change it with `clawup edit %[1]s`", m.name)
	case m.folder() != "" && sharers != nil:
		return fmt.Errorf("the identity of %s is also used by %s, which this would change too; edit the files in %s yourself",
			m.name, strings.Join(sharers, ", "), d.fromManifest(m.folder()))
	}
	dir, err := d.own(m)
	if err == nil && needsList {
		d.files[path.Join(dir, scaffold.HeartbeatFile)] = scaffold.Checklist
	}
	if err != nil || a.Role == "" {
		return err
	}
	return d.setRole(m, dir, a.Role)
}

// setRole relies on the identity's description being the sentence that it put in SOUL.md last time.
func (d *Draft) setRole(m member, dir, sentence string) error {
	id, soul := m.agent.Identity, m.file(dir, scaffold.SoulFile)
	manifest := path.Join(dir, path.Base(id.At.Position().File))
	role := cmp.Or(m.Role, id.Role)
	if preset := scaffold.PresetFor(sentence, ""); preset != "" && scaffold.Role(preset) != role {
		role = scaffold.Role(preset)
		d.notef("Its role is now %s. Its skills and the rest of its soul stay as they were.", role)
		file, at := manifest, []any{"role"}
		if m.Role != "" {
			file, at = d.manifest, []any{"agents", m.index, "role"}
		}
		if err := d.set(file, role, at...); err != nil {
			return err
		}
	}
	return cmp.Or(d.set(manifest, sentence, "description"), d.change(soul, func(data []byte) ([]byte, error) {
		text, replaced := scaffold.WithRole(string(data), id.Description, sentence)
		if !replaced {
			d.notef("You have reworded the role in %s, so your words stay, below the new sentence.", d.fromManifest(soul))
		}
		return []byte(text), nil
	}))
}
