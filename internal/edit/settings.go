package edit

import (
	"cmp"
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

func (d *Draft) setOrUnset(value any, at ...any) error {
	if value == "" {
		return d.unset(at...)
	}
	return d.set(d.manifest, value, at...)
}
