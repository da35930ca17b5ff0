package plan

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/words"
)

// introduction describes a new agent.
func introduction(a placed) []string {
	details := []string{fmt.Sprintf("%s (%s) on %s", a.DisplayName, a.Role, a.Model), words.Count(len(a.Files), "file")}
	if a.Heartbeat != "" || a.NoChecklist {
		details = append(details, heartbeat(a.Profile))
	}
	if a.DailyTokens > 0 {
		details = append(details, "daily token budget "+dailyTokens(a))
	}
	return details
}

func heartbeat(p release.Profile) string {
	switch {
	case p.NoChecklist:
		return "no heartbeat until HEARTBEAT.md gives its schedule something to do"
	case p.Heartbeat == "":
		return "heartbeat off: no model calls while idle"
	}
	return fmt.Sprintf("heartbeat %s: %s a day, each at least one call to %s",
		p.Heartbeat, words.Count(p.HeartbeatsPerDay, "wake-up"), cmp.Or(p.HeartbeatModel, p.Model))
}

type details []string

func (d *details) changed(what, old, now string) {
	if old != now {
		*d = append(*d, fmt.Sprintf("%s %s → %s", what, cmp.Or(old, "none"), cmp.Or(now, "none")))
	}
}

func settingChanges(old, now placed) (d details) {
	d.changed("model", old.Model, now.Model)
	d.changed("backup model", old.BackupModel, now.BackupModel)
	d.changed("display name", old.DisplayName, now.DisplayName)
	d.changed("role", old.Role, now.Role)
	d.changed("coding agent", old.CodingAgent, now.CodingAgent)
	d.changed("daily token budget", dailyTokens(old), dailyTokens(now))
	if old.Disabled != now.Disabled {
		d = append(d, map[bool]string{true: "disabled", false: "enabled"}[now.Disabled])
	}
	if old.Heartbeat != now.Heartbeat || old.HeartbeatModel != now.HeartbeatModel || old.NoChecklist != now.NoChecklist {
		d = append(d, heartbeat(now.Profile))
	}
	return d
}

func findGrant(grants []release.Grant, like release.Grant) (release.Grant, bool) {
	i := slices.IndexFunc(grants, func(g release.Grant) bool { return g.Kind == like.Kind && g.Name == like.Name })
	if i < 0 {
		return release.Grant{}, false
	}
	return grants[i], true
}

func grantChanges(old, now placed) (d details) {
	for _, was := range old.Grants {
		if is, stays := findGrant(now.Grants, was); !stays {
			d = append(d, fmt.Sprintf("loses %s %s", was.Kind, was.Name))
		} else if is != was && is.Kind == release.GrantPlugin {
			d = append(d, "config of plugin "+is.Name)
		}
	}
	return d
}

// hostChanges describes what all agents of a host share. It names variables and secrets, and never their values.
func hostChanges(old, now *release.Release) (d details) {
	d.changed("OpenClaw", old.Runtime.OpenClawVersion, now.Runtime.OpenClawVersion)
	if was, is := old.Runtime.OpenClawVersion, now.Runtime.OpenClawVersion; slices.Compare(versionOrder(is), versionOrder(was)) < 0 {
		d = append(d, "sessions and cron jobs since the upgrade from "+is+" go out of use, and memory stays")
	}
	d.changed("Node", old.Runtime.NodeVersion, now.Runtime.NodeVersion)
	var variables []string
	for _, sides := range [][2][]release.EnvVar{{old.Env, now.Env}, {now.Env, old.Env}} {
		for _, v := range sides[0] {
			if !slices.Contains(sides[1], v) && !slices.Contains(variables, v.Name) {
				variables = append(variables, v.Name)
			}
		}
	}
	if slices.Sort(variables); len(variables) > 0 {
		d = append(d, "environment: "+strings.Join(variables, ", "))
	}
	for _, was := range old.Secrets {
		is, stays := findSecret(now.Secrets, was)
		var detail string
		switch {
		case !stays:
			detail = "loses secret " + secretName(was)
		case is.Stamp == was.Stamp:
		case is.Stamp == "":
			detail = "secret " + secretName(is) + " must now come from the environment"
		default:
			detail = "new value for secret " + secretName(is)
		}
		if detail != "" && !slices.Contains(d, detail) {
			d = append(d, detail)
		}
	}
	return d
}

var versionPart = regexp.MustCompile(`\d+|-[a-z]`)

// versionOrder sorts as hosts do: 2026.9.6-beta.1, then 2026.9.6, then its correction 2026.9.6-1.
func versionOrder(version string) (order []int) {
	for _, part := range versionPart.FindAllString(version, -1) {
		n, err := strconv.Atoi(part)
		if err != nil {
			n = int(part[1]) - math.MaxInt8
		}
		order = append(order, n)
	}
	return append(order, -1)
}

func findSecret(secrets []release.Secret, like release.Secret) (release.Secret, bool) {
	i := slices.IndexFunc(secrets, func(s release.Secret) bool { return s.ID == like.ID && s.Name == like.Name })
	if i < 0 {
		return release.Secret{}, false
	}
	return secrets[i], true
}

func secretName(s release.Secret) string {
	return cmp.Or(s.Name, s.ID[strings.LastIndexByte(s.ID, '.')+1:])
}

const (
	accessSecret = "secret"
	notStored    = "not in secrets.yaml"
)

// newAccess lists what an agent gains. It can read every secret of its host, whichever agent asked for it.
func newAccess(old, now placed) (gained []Access) {
	for _, s := range now.on.Secrets {
		access := Access{Kind: accessSecret, Name: secretName(s)}
		if s.Stamp == "" && !s.Optional {
			access.Note = notStored
		}
		if _, had := findSecret(old.on.Secrets, s); !had && !slices.Contains(gained, access) {
			gained = append(gained, access)
		}
	}
	for _, g := range now.Grants {
		if was, had := findGrant(old.Grants, g); !had {
			gained = append(gained, Access{Kind: g.Kind, Name: g.Name})
		} else if was != g && g.Kind != release.GrantPlugin {
			gained = append(gained, Access{Kind: g.Kind, Name: g.Name, Note: "changed"})
		}
	}
	return gained
}
