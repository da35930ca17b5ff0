package ticket

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
)

// theOwner stands for the owner among agents' names, none of which has a space.
const theOwner = "the owner"

// team knows whom a name means.
type team struct {
	agents []*fleet.Agent
	byName map[string]*fleet.Agent
	hosts  map[string]string // by agent
	owner  string
	names  map[string]string // in lower case; "" for one that two agents share
}

func teamOf(files *fleet.Fleet) *team {
	t := &team{agents: files.AllAgents(), byName: map[string]*fleet.Agent{}, owner: files.OwnerName, names: map[string]string{}}
	t.hosts = map[string]string{}
	for _, h := range files.Hosts {
		for _, a := range h.Agents {
			t.hosts[a.Name] = h.Name
		}
	}
	first, _, _ := strings.Cut(t.owner, " ")
	for _, name := range []string{first, t.owner, "owner", theOwner} {
		t.names[strings.ToLower(name)] = theOwner
	}
	// Each kind of name beats those before it.
	for _, nameOf := range []func(*fleet.Agent) string{
		func(a *fleet.Agent) string { return a.DisplayName },
		func(a *fleet.Agent) string { return strings.TrimPrefix(a.Name, "agent-") },
		func(a *fleet.Agent) string { return a.Name },
	} {
		taken := map[string]bool{}
		for _, a := range t.agents {
			name := strings.ToLower(nameOf(a))
			if t.byName[a.Name], t.names[name] = a, a.Name; taken[name] {
				t.names[name] = ""
			}
			taken[name] = true
		}
	}
	t.names["owner"] = theOwner // every task promises this
	delete(t.names, "")
	return t
}

// meant returns an agent's name, theOwner or "". handles are those of a Thread.
func (t *team) meant(name string, handles map[string]string) string {
	name = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "@"))
	for handle, agent := range handles {
		if t.byName[agent] != nil && t.byName[name] == nil && strings.EqualFold(handle, name) {
			return agent
		}
	}
	return t.names[name]
}

// agent is meant for a name that cannot be the owner's.
func (t *team) agent(name string) string {
	if meant := t.meant(name, nil); meant != theOwner {
		return meant
	}
	return ""
}

var (
	atSign = regexp.MustCompile(`(?:^|[^\pL\pN_@/.+-])@`)
	// A name may have spaces, so it is looked for in up to four words.
	nameRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_.'-]{1,64}(?: [\pL\pN_.'-]{1,64}){0,3}/?`) })
)

// mentioned lists whom a text mentions, each once.
func (t *team) mentioned(text string, handles map[string]string) (whom []string) {
	if !strings.Contains(text, "@") {
		return nil
	}
	text = markdown.Prose(text)
	for _, at := range atSign.FindAllStringIndex(text, -1) {
		words, meant := nameRun().FindString(text[at[1]:]), ""
		for end := 1; end <= len(words); end++ {
			if endsName(words[end:]) {
				meant = cmp.Or(t.meant(words[:end], handles), meant)
			}
		}
		if meant != "" && !slices.Contains(whom, meant) {
			whom = append(whom, meant)
		}
	}
	return whom
}

// endsName is false for the rest of a longer name, such as eng-lead, eng.smith or eng/team.
func endsName(rest string) bool {
	rest = strings.TrimLeft(rest, ".-")
	return rest == "" || rest[0] == '\'' || unicode.IsSpace(rune(rest[0])) && rest[0] < 0x80
}
