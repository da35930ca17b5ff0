package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/release"
)

// Why a run takes no more steps.
var (
	ErrCancelled = errors.New("the run was cancelled")
	ErrFinished  = errors.New("the run has finished")
)

// Run names a run's folders on a host.
type Run struct{ key, repo string }

// RunOf names the run with this id. repo is its address, or empty.
func RunOf(agent, subject, id, repo string) Run {
	return Run{key: subjectKey(subject) + hash(agent + "\x00" + id)[:20], repo: hash(strings.ToLower(repo))[:20]}
}

func subjectKey(subject string) string { return hash(strings.ToLower(subject))[:16] + "-" }

// Records are a run's own JSON documents, by name. Each is one line, and is written once.
type Records map[string]json.RawMessage

func recordsOf(told facts) Records {
	records := Records{}
	for _, line := range told["record"] {
		name, data, _ := strings.Cut(line, " ")
		records[strings.TrimSuffix(name, ".json")] = json.RawMessage(data)
	}
	return records
}

// act runs a verb of a script, and returns the facts also with ErrCancelled or ErrFinished.
func (s *Session) act(ctx context.Context, r Run, st step) (facts, error) {
	st.args = append([]string{st.args[0], r.key, r.repo}, st.args[1:]...)
	return stateOf(s.run(ctx, st))
}

func stateOf(told facts, err error) (facts, error) {
	switch {
	case err != nil:
	case told.last("elsewhere") != "":
		err = ErrElsewhere
	case told.last("cancelled") != "":
		err = ErrCancelled
	case told.last("ended") != "":
		err = ErrFinished
	}
	return told, err
}

// Opening asks for one of an agent's places.
type Opening struct {
	Agent   string
	Limit   int
	Record  []byte   // becomes the record "run"
	Commits []string // that the run needs
}

// Opened is what a host has of a run.
type Opened struct {
	Placed  bool // if not, the rest is unknown
	Records Records
	Dir     string // of the agent's working copy
	Ready   bool   // the working copy is there
	Fetched bool   // the host has the commits
	Haves   []string
}

// OpenRun registers the run, and gives it a place if it has one already or one is free.
func (s *Session) OpenRun(ctx context.Context, r Run, o Opening) (Opened, error) {
	told, err := s.act(ctx, r, step{script: "run-place", args: append([]string{"open", o.Agent, strconv.Itoa(o.Limit)}, o.Commits...), input: o.Record})
	return Opened{
		Placed: told.last("placed") != "", Records: recordsOf(told), Dir: told.last("copy"),
		Ready: told.last("ready") != "", Fetched: told.last("fetched") != "", Haves: told["have"],
	}, err
}

// RenewRun keeps the run's place for some minutes more.
func (s *Session) RenewRun(ctx context.Context, r Run) error {
	_, err := s.act(ctx, r, step{script: "run-place", args: []string{"renew"}})
	return err
}

// LeaveRun frees the place of a run that could not be prepared, and removes what it has of a pack.
func (s *Session) LeaveRun(ctx context.Context, r Run) error {
	_, err := s.act(ctx, r, step{script: "run-place", args: []string{"leave"}})
	return err
}

// KeepRecord writes a record unless it is there, and returns the one that counts. It does so for a cancelled run too.
// The run then keeps its place for hold, even with no controller.
func (s *Session) KeepRecord(ctx context.Context, r Run, name string, data []byte, hold time.Duration) (json.RawMessage, error) {
	told, err := s.act(ctx, r, step{script: "run-place", args: []string{"keep", name, seconds(hold)}, input: data})
	return recordsOf(told)[name], err
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.0f", d.Seconds()) }

// CancelRun marks the run, which stops its checks. If it is the owner of its session, it stays so until EndRun.
func (s *Session) CancelRun(ctx context.Context, r Run, agent string) (records Records, owner bool, err error) {
	told, err := s.act(ctx, r, step{script: "run-place", args: []string{"cancel", agent}})
	return recordsOf(told), told.last("owner") != "", err
}

// EndRun frees the run's place and removes its working copy. Its records stay.
// With the outcome "finished" or "failed" it is listed as that, also if it was cancelled to stop what it had left running.
func (s *Session) EndRun(ctx context.Context, r Run, outcome string) error {
	_, err := s.act(ctx, r, step{script: "run-place", args: []string{"end", outcome}, limit: longStep})
	return err
}

// ForgetRun removes an ended run, but for its record "run" and those that end in ".tokens".
func (s *Session) ForgetRun(ctx context.Context, r Run) error {
	_, err := s.act(ctx, r, step{script: "run-place", args: []string{"forget"}})
	return err
}

// Progress returns text that changes with the run's records, its working copy, and the logs of coding agents that work there.
func (s *Session) Progress(ctx context.Context, r Run, agent string) (string, error) {
	told, err := stateOf(s.run(ctx, step{script: "run-progress", args: []string{r.key, agent}}))
	return told.last("steps") + told.last("files"), err
}

// Listed is a run in a list.
type Listed struct {
	Run    Run
	State  string
	Record []byte
	Tokens []string // its records that end in ".tokens"
}

// Runs lists those of a subject, or all if that is empty.
func (s *Session) Runs(ctx context.Context, subject string) (runs []Listed, err error) {
	if subject != "" {
		subject = subjectKey(subject)
	}
	return s.listRuns(ctx, "list", subject)
}

// RunsSince lists those that have stored a record since then.
func (s *Session) RunsSince(ctx context.Context, since time.Time) ([]Listed, error) {
	return s.listRuns(ctx, "list", "", strconv.FormatInt(since.Unix(), 10))
}

func (s *Session) listRuns(ctx context.Context, args ...string) (runs []Listed, err error) {
	told, err := s.run(ctx, step{script: "run-host", args: args})
	for _, line := range told["run"] {
		if fields := strings.Split(line, "\t"); len(fields) > 2 {
			runs = append(runs, Listed{Run: Run{key: fields[0]}, State: fields[1], Record: []byte(fields[2]), Tokens: fields[3:]})
		}
	}
	return runs, err
}

// Places returns the agent of each run that has a place.
func (s *Session) Places(ctx context.Context) ([]string, error) {
	told, err := s.run(ctx, step{script: "run-host", args: []string{"places"}})
	return told["place"], err
}

// Drain is Places, and gives no run a new place until the session ends.
func (s *Session) Drain(ctx context.Context) ([]string, error) {
	told, err := s.run(ctx, step{script: "run-host", args: []string{"drain"}})
	return told["place"], err
}

// Revive restarts a running gateway, once for each boot of it.
func (s *Session) Revive(ctx context.Context, bootID string) error {
	_, err := s.run(ctx, step{script: "run-host", args: []string{"revive", bootID}, limit: longStep})
	return err
}

// Secrets returns the values that the host's agents can read now: its secrets, and the gateway's variables.
func (s *Session) Secrets(ctx context.Context) (values []string, variables []release.EnvVar, err error) {
	told, err := s.run(ctx, step{script: "run-host", args: []string{"secrets"}})
	var secrets map[string]string
	if _, failed := errors.AsType[*StepError](err); failed || err == nil && json.Unmarshal([]byte(told.last("secrets")), &secrets) != nil {
		// The step's output must not reach an error.
		return nil, nil, &StepError{Script: "run-host", Reason: "the host has no release", Output: "its secrets cannot be read"}
	}
	for _, value := range secrets {
		values = append(values, value)
	}
	for _, line := range told["variable"] {
		name, value, _ := strings.Cut(strings.ReplaceAll(line, "\x01", "\n"), "=")
		variables = append(variables, release.EnvVar{Name: name, Value: value})
	}
	return values, variables, err
}
