// Package fleet makes up fleet repos of any size, for tests and benchmarks.
package fleet

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Name is the name of the i-th agent, from 0. Its identity is in Dir(i).
func Name(i int) string { return fmt.Sprintf("agent-%04d", i) }

// Dir is the folder of the i-th agent's identity.
func Dir(i int) string { return "agents/" + Name(i) }

// Files returns a repo by path: a manifest, and for each agent an identity of its own with 12 files, about 23 KB.
// No two identities share a file, which is the worst case for every cache. There is no secrets.yaml.
func Files(agents int) Repo {
	var manifest strings.Builder
	manifest.WriteString("stackName: bench\nprovider: hetzner\nregion: fsn1\ninstanceType: cpx22\nownerName: Owner\ntimezone: Europe/Berlin\n" +
		"templateVars:\n  TEAM: platform\nagents:\n")
	files := Repo{}
	for i := range agents {
		fmt.Fprintf(&manifest, "  - name: %s\n    displayName: Agent %d\n    identity: ./%s\n    volumeSize: 20\n", Name(i), i, Dir(i))
		random := rand.New(rand.NewPCG(uint64(i), 1))
		add := func(name, head string, size int) { files[Dir(i)+"/"+name] = head + prose(random, size) }
		add("identity.yaml", fmt.Sprintf("name: %s\ndisplayName: Agent\nrole: worker\nemoji: robot_face\ndescription: A generated agent\n"+
			"volumeSize: 20\nskills: [plan, build, review, report]\ntemplateVars: [OWNER_NAME, TEAM]\n", Name(i)), 0)
		add("AGENTS.md", "# Working rules\n\n", 5000)
		add("SOUL.md", "# {{AGENT_NAME}}\n\nYou work for {{OWNER_NAME}}.\n\n", 1900)
		add("IDENTITY.md", "# Identity\n\nRole: {{AGENT_ROLE}}\n\n", 300)
		add("USER.md", "# {{OWNER_NAME}}\n\nTime zone: {{TIMEZONE}}\n\n", 300)
		add("TOOLS.md", "# Tools of the {{TEAM}} team\n\n", 1700)
		add("BOOTSTRAP.md", "# First run\n\n", 1700)
		add("HEARTBEAT.md", "# Heartbeat\n\n- [ ] ", 150)
		for _, skill := range []string{"plan", "build", "review", "report"} {
			add("skills/"+skill+"/SKILL.md", fmt.Sprintf("---\nname: %s\ndescription: How to %[1]s a piece of work.\n---\n\n", skill), 2800)
		}
	}
	files["clawup.yaml"] = manifest.String()
	return files
}

var words = strings.Fields("read the ticket before you change code and run each test twice then tell your owner what failed " +
	"keep notes short review every branch ask when unsure never guess a cause measure first write plainly")

func prose(random *rand.Rand, size int) string {
	var text strings.Builder
	for text.Len() < size {
		for range 8 + random.IntN(8) {
			text.WriteString(words[random.IntN(len(words))] + " ")
		}
		text.WriteString("today.\n")
	}
	return text.String()
}
