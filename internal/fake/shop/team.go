package shop

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
)

// The names in Fleet and Repo. The engineer's GitHub token is the secret ENG_TOKEN.
const (
	Host     = "team-studio-fsn1"
	Engineer = "eng-account"
	Writer   = "writer"
)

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
