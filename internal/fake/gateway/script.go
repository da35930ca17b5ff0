package gateway

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
)

// The tokens that each answered turn counts.
const (
	InputTokens  = 100
	OutputTokens = 7
)

// Turn is a message for an agent.
type Turn struct {
	Agent, SessionKey, Message string
	Workspace                  string // as the live config gives it
	// Task is the session's newest message that set a task: Message itself, or the one that Message follows up.
	Task string
	// Resumed says that a restart cut this turn short, and that the gateway has taken it up again.
	Resumed bool
	// Done is closed when the turn is aborted, times out or is cut short. Its answer then counts for nothing.
	Done <-chan struct{}

	server *Server
}

var (
	taskMark = regexp.MustCompile(`(?m)^# Task from clawup$`)
	skillIn  = regexp.MustCompile("(?m)^Skill: `(.+)`")
	dirIn    = regexp.MustCompile("(?m)^Working copy: `(.+)`")
	dataIn   = regexp.MustCompile("(?ms)^## Data\n.*?^```json\n(.*?)^```")
)

func (t Turn) find(pattern *regexp.Regexp) string {
	if match := pattern.FindStringSubmatch(t.Task); match != nil {
		return match[1]
	}
	return ""
}

// Skill is the one that the task names.
func (t Turn) Skill() string { return t.find(skillIn) }

// Dir is the task's working copy. On a stand-in host it is a folder of this machine.
func (t Turn) Dir() string { return t.find(dirIn) }

// Data decodes the task's quoted data.
func (t Turn) Data(into any) error { return json.Unmarshal([]byte(t.find(dataIn)), into) }

// Write writes a file of the working copy.
func (t Turn) Write(path, text string) error {
	if t.Dir() == "" {
		return errors.New("the task has no working copy")
	}
	path = filepath.Join(t.Dir(), path)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
}

// Background stands for a command that goes on until end is called, or until it is cancelled.
func (t Turn) Background() (end func()) {
	s := t.server
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &command{session: t.SessionKey, status: "running"}
	s.commands = append(s.commands, c)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		c.end("completed")
	}
}

// BackgroundUntilSeen stands for a command that ends once it has been listed as running.
func (t Turn) BackgroundUntilSeen() {
	t.server.mu.Lock()
	defer t.server.mu.Unlock()
	t.server.commands = append(t.server.commands, &command{session: t.SessionKey, status: "running", untilSeen: true})
}

// Result is an answer that ends with the value as a task's result.
func Result(value any) string {
	return "Here is my result.\n\n```json\n" + string(encode(value)) + "\n```"
}

// Turns returns the messages that agents were given so far, oldest first.
func (s *Server) Turns() (turns []Turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.turns {
		if t.delivered {
			turns = append(turns, t.Turn)
		}
	}
	return turns
}
