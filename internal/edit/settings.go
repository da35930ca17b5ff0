package edit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/clawup/clawup/internal/edit/splice"
	"github.com/clawup/clawup/internal/fleet"
)

// boardKeys say where the tickets are, and mean something to one task system only.
var boardKeys = []string{"team", "project", "board", "repo", "folder"}

// Tasks sets keys of tasks, and removes those whose value is empty. With another system, the old one's keys go.
func (d *Draft) Tasks(values splice.Map) error {
	system := slices.IndexFunc(values, func(p splice.Pair) bool { return p.Key == "system" })
	if system >= 0 && values[system].Value == "" {
		return d.unset("tasks")
	}
	for _, p := range values {
		if err := d.setOrUnset(p.Value, "tasks", p.Key); err != nil {
			return err
		}
	}
	if system < 0 || lower(fmt.Sprint(values[system].Value)) == d.Fleet.Tasks.System {
		return nil
	}
	for _, key := range boardKeys {
		if !slices.ContainsFunc(values, func(p splice.Pair) bool { return p.Key == key }) {
			if err := d.unset("tasks", key); err != nil {
				return err
			}
		}
	}
	return nil
}

// Notify says where alerts go, in place of where they went.
func (d *Draft) Notify(to fleet.Notify) error {
	if to.Slack != "" { // the new key comes first, so that the map is never empty
		return cmp.Or(d.setOrUnset(to.Slack, "notify", "slack"), d.setOrUnset(to.Telegram, "notify", "telegram"))
	} else if to.Telegram != "" {
		return cmp.Or(d.setOrUnset(to.Telegram, "notify", "telegram"), d.unset("notify", "slack"))
	}
	return d.unset("notify")
}

// Mission sets that of the fleet's only squad, or removes it.
func (d *Draft) Mission(text string) error {
	squads := slices.DeleteFunc(slices.Clone(d.Fleet.Hosts), func(h *fleet.Host) bool { return !h.IsSquad() })
	if len(squads) == 0 {
		return errors.New("a mission is a squad's, and no two agents share a host yet; add them first")
	} else if len(squads) > 1 {
		return errors.New("the fleet has several squads; write each one's mission in the manifest, as squads.HOST.mission")
	}
	host := squads[0].Name
	for spelt := range d.Fleet.Squads {
		if lower(spelt) == host {
			host = spelt
		}
	}
	if text != "" {
		d.notef("The mission goes into the AGENTS.md of each member of %s.", host)
		return d.set(d.manifest, text, "squads", host, "mission")
	}
	switch settings, has := d.Fleet.Squads[host]; { // no empty map is left behind
	case !has || settings.Manual != "":
		return d.unset("squads", host, "mission")
	case len(d.Fleet.Squads) > 1:
		return d.unset("squads", host)
	}
	return d.unset("squads")
}

func (d *Draft) setOrUnset(value any, at ...any) error {
	if value == "" {
		return d.unset(at...)
	}
	return d.set(d.manifest, value, at...)
}
