package fleet

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
)

// Hub knows the newest version of a ClawHub skill, which is named as owner/slug or as a slug alone.
type Hub interface {
	Latest(ctx context.Context, name string) (version string, err error)
}

// Lock is what a fleet's clawup.lock should be.
type Lock struct {
	Path    string // from the top of the repo
	Data    []byte
	Changes []string // a line for each pin that is added, moved or dropped; with none, leave the file alone
}

// Relock pins all that has no pin, and drops the pins that nothing uses. With update it also moves each pin
// to what its source holds now. The lock is nil if a problem is an error.
func Relock(ctx context.Context, tree Tree, hub Hub, update bool) (*Lock, problem.List) {
	l := start(tree)
	if l.readLock(); l.problems.Failed() {
		return nil, l.report()
	}
	old, fresh := l.pins, newPins()
	if update {
		l.pins = pins{}
	}
	sources := l.load(ctx, nil)
	if l.problems.Failed() { // an identity that could not be read would lose the pins of its skills
		return nil, l.report()
	}
	for i, src := range sources {
		if r, ok := l.Agents[i].remote(); ok && !commitShape().MatchString(r.written) {
			fresh.commits[revision{r.URL, r.written}] = src.commit
		}
		l.pinSkills(ctx, src.identity, hub, fresh.skills)
	}
	if l.problems.Failed() {
		return nil, l.report()
	}
	changes := slices.Concat(
		pinChanges("identity", old.commits, fresh.commits, shortCommit),
		pinChanges("skill", old.skills, fresh.skills, func(version string) string { return version }))
	return &Lock{path.Join(l.dir, LockName), fresh.marshal(), changes}, l.report()
}

func (l *loading) pinSkills(ctx context.Context, id *identity.Identity, hub Hub, versions map[string]string) {
	for _, slug := range id.HubSkills {
		name, written := identity.SplitHubSkill(slug)
		name = hubName(name)
		if _, done := versions[name]; done || written != "" {
			continue
		}
		if versions[name] = l.skills[name]; versions[name] != "" {
			continue
		}
		version, err := hub.Latest(ctx, name)
		if err == nil && !hubVersionShape().MatchString(version) {
			err = errors.New("ClawHub's answer is not a version")
		}
		if versions[name] = version; err != nil {
			l.errorf(id.At.In("skills", slices.Index(id.Skills, "clawhub:"+slug)), "cannot pin the skill %s: %v", name, err)
		}
	}
}

func pinChanges[K comparable](kind string, old, fresh map[K]string, show func(string) string) (changes []string) {
	for key, now := range fresh {
		if was, had := old[key]; !had {
			changes = append(changes, fmt.Sprintf("%s %v: pin to %s", kind, key, show(now)))
		} else if was != now {
			changes = append(changes, fmt.Sprintf("%s %v: %s → %s", kind, key, show(was), show(now)))
		}
	}
	for key := range old {
		if _, stays := fresh[key]; !stays {
			changes = append(changes, fmt.Sprintf("%s %v: no longer used", kind, key))
		}
	}
	slices.Sort(changes)
	return changes
}
