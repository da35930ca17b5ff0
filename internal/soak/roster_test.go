//go:build e2e && linux

package soak_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/secret"
)

const renamed = "-anew"

// roster is what the manifest says. It changes at random.
type roster struct {
	t       *testing.T
	random  *rand.Rand
	agents  []*agent
	squads  []*squad // the last has no agent at first
	secrets *secret.File
	apiKey  string
	broken  bool
	places  map[string]bool // the server's name of each host that the manifest has had
}

type agent struct {
	number           int // lasts through a rename
	squad            *squad
	model            string
	renamed, retired bool
	inReview         bool // an open pull request edits it, so it stays
}

type squad struct {
	name, region, machine string
	volumeGB              int
}

func (a *agent) name() string {
	if a.renamed {
		return fakefleet.Name(a.number) + renamed
	}
	return fakefleet.Name(a.number)
}

func (a *agent) path(file string) string { return fakefleet.Dir(a.number) + "/" + file }

func newRoster(t *testing.T, random *rand.Rand, key *secret.Key) *roster {
	r := &roster{t: t, random: random, secrets: secret.NewFile(key), places: map[string]bool{}}
	for i := range *hosts + 1 {
		r.squads = append(r.squads, &squad{fmt.Sprint("squad-", i), "fsn1", "cpx22", 20})
	}
	for i := range *agents {
		r.agents = append(r.agents, &agent{number: i, squad: r.squads[i%*hosts], model: models[0]})
	}
	r.newSecret()
	return r
}

var models = []string{"anthropic/claude-sonnet-4-5", "anthropic/claude-haiku-4-5", "anthropic/claude-opus-4-6"}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (r *roster) those(fits func(*agent) bool) []*agent {
	return slices.DeleteFunc(slices.Clone(r.agents), func(a *agent) bool { return !fits(a) })
}

func (r *roster) active() []*agent { return r.those(func(a *agent) bool { return !a.retired }) }

func (r *roster) newSecret() {
	r.apiKey = fmt.Sprintf("sk-ant-api03-%x", r.random.Uint64())
	require.NoError(r.t, r.secrets.Set("ANTHROPIC_API_KEY", r.apiKey))
}

// files is the whole repo.
func (r *roster) files() fakegithub.Files {
	files := r.settings()
	for _, a := range r.agents {
		a.addIdentity(files)
	}
	return files
}

func (a *agent) addIdentity(files fakegithub.Files) {
	files[a.path("identity.yaml")] = fakegithub.Text(fakefleet.Identity(fakefleet.Name(a.number)))
	for _, file := range []string{"SOUL.md", "AGENTS.md", "USER.md"} {
		files[a.path(file)] = fakegithub.Text(fmt.Sprintf("The %s of number %d, who works for {{OWNER_NAME}}.\n", file, a.number))
	}
}

func (r *roster) settings() fakegithub.Files {
	var manifest strings.Builder
	manifest.WriteString(fakefleet.Header + "agents:\n")
	for _, a := range r.active() {
		r.places[serverName(a.squad.name, a.squad.region)] = true
		fmt.Fprintf(&manifest, "  - {name: %s, identity: ./%s, model: %s, codingAgent: none, host: %s, region: %s, instanceType: %s, volumeSize: %d",
			a.name(), fakefleet.Dir(a.number), a.model, a.squad.name, a.squad.region, a.squad.machine, a.squad.volumeGB)
		if a.renamed {
			manifest.WriteString(", renamedFrom: " + fakefleet.Name(a.number))
		}
		manifest.WriteString("}\n")
	}
	if r.broken {
		manifest.WriteString("  - {name: [\n")
	}
	return fakegithub.Files{"clawup.yaml": fakegithub.Text(manifest.String()), secret.FileName: fakegithub.Text(string(r.secrets.Marshal()))}
}

// change makes one, and returns what it is and the files for its commit.
func (r *roster) change() (title string, files fakegithub.Files) {
	a, files := pick(r.random, r.active()...), fakegithub.Files{}
	retired, inReview := r.those(func(a *agent) bool { return a.retired }), r.those(func(a *agent) bool { return a.inReview })
	switch luck := r.random.IntN(100); {
	case r.broken && luck < 50:
		title, r.broken = "Mend the manifest", false
	case luck < 3:
		title, r.broken = "Break the manifest", true
	case luck < 5:
		title = "Change the secret"
		r.newSecret()
	case luck < 15:
		title, a.model = "Change the model of "+a.name(), pick(r.random, models...)
	case luck < 18:
		a = &agent{number: len(r.agents), squad: pick(r.random, r.squads...), model: models[0]}
		title, r.agents = "Add "+a.name(), append(r.agents, a)
		a.addIdentity(files)
	case luck < 25 && !a.inReview && len(retired) <= len(r.agents)/4:
		title, a.retired = "Remove "+a.name(), true
	case luck < 30 && len(retired) > 0:
		a = pick(r.random, retired...)
		a.squad = pick(r.random, a.squad, pick(r.random, r.squads...))
		title, a.retired = "Bring back "+a.name()+" on "+a.squad.name, false
	case luck < 35:
		a = pick(r.random, append(inReview, a)...) // which outdates that plan
		title, a.renamed = "Rename "+a.name(), true
	case luck < 41:
		a.squad = pick(r.random, r.squads...)
		title = "Move " + a.name() + " to " + a.squad.name
	case luck < 43:
		a.squad.region = pick(r.random, "fsn1", "hel1", "nbg1")
		title = "Move " + a.squad.name + " to " + a.squad.region
	case luck < 47:
		a.squad.machine = pick(r.random, "cpx22", "cx33", "cax21") // of one disk size, since Hetzner shrinks none
		title = "Put " + a.squad.name + " on a " + a.squad.machine
	case luck < 49:
		title, a.squad.volumeGB = "Grow the volume of "+a.squad.name, a.squad.volumeGB+10
	default:
		title, files[a.path("SOUL.md")] = "Edit "+a.name(), r.prose()
	}
	maps.Copy(files, r.settings())
	return title, files
}

func (r *roster) prose() fakegithub.File {
	return fakegithub.Text(fmt.Sprintf("Your lucky number is %d.\n", r.random.Int()))
}
