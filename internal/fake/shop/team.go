package shop

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
)

// The names in Fleet and Repo. The engineer's GitHub token is the secret ENG_TOKEN.
const (
	Host     = "team-studio-fsn1"
	Engineer = "eng-account"
	Writer   = "writer"
)

// The comparisons that a pull request can give the discount.
const (
	Right = "-ge"
	Wrong = "-gt"
)

// Private is in each description, and in the output of the check that fails.
const Private = "10 items at 10 cost"

// Fleet has agent-eng and agent-tester on one host, and these work repos. It has no secrets.yaml.
func Fleet(workRepos ...string) fakefleet.Repo {
	files := fakefleet.Repo{"clawup.yaml": fakefleet.Header + `agents:
  - {identity: ./eng, host: studio, envVars: {GH_TOKEN: "${env:ENG_TOKEN}"}}
  - {identity: ./tester, host: studio}
work:
  checks: [` + Check + `]
  repos: [` + strings.Join(workRepos, ", ") + "]\n"}
	for _, name := range []string{"eng", "tester"} {
		files[name+"/identity.yaml"], files[name+"/SOUL.md"] = fakefleet.Identity(name), "You work for {{OWNER_NAME}}.\n"
	}
	return files
}

// Repo is a private work repo.
type Repo struct{ *fakegithub.Repo }

// NewRepo makes one that Writer and Engineer can write to.
func NewRepo(server *fakegithub.Server, name string) Repo {
	r := Repo{server.NewRepo(name, fakegithub.RepoOptions{Private: true})}
	r.Grant(Writer, fakegithub.Write)
	r.Grant(Engineer, fakegithub.Write)
	r.Commit("main", "Start", fakegithub.Files{Program: fakegithub.Text(plain), "test.sh": fakegithub.Text(test + "expect 10 10 90\n")})
	return r
}

// Discount commits the discount to a branch.
func Discount(r *fakegithub.Repo, branch, comparison string) {
	r.Commit(branch, "Give a discount", fakegithub.Files{Program: fakegithub.Text(discounted(comparison))})
}

// Propose opens a pull request with the discount.
func (r Repo) Propose(comparison string, options fakegithub.PullOptions) *fakegithub.Pull {
	holder := r.Repo
	if options.From != nil {
		holder = options.From
	}
	Discount(holder, options.Head, comparison)
	options.Body = Private + " 90."
	return r.OpenPull(options)
}

// Answer is both agents on a stand-in host.
func Answer(turn fakegateway.Turn) (string, error) {
	if turn.Agent == "agent-tester" {
		program, err := os.ReadFile(filepath.Join(turn.Dir(), Program))
		return Judge(string(program)), err
	}
	answer, program, err := Resolve(turn)
	return answer, errors.Join(err, turn.Write(Program, program))
}

// Midday is a manifest's line with a time zone in which no day is about to end.
func Midday() string {
	if time.Now().UTC().Hour() < 22 {
		return "timezone: Etc/UTC\n"
	}
	return "timezone: Asia/Tokyo\n"
}
