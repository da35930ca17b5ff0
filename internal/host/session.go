package host

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
)

// How long a step may take before the host counts as lost.
const (
	shortStep = 2 * time.Minute
	longStep  = 30 * time.Minute // covers a download, or a gateway that lets its runs finish
)

// ErrLost means that the session has ended. A step that was under way may have finished.
var ErrLost = errors.New("the connection to the host was lost")

// Intent says what a session is for.
type Intent string

// The intents.
const (
	Look Intent = "look"
	Act  Intent = "act" // when the session ends, the host settles any switch that is pending
)

// Session is one root shell on a machine, which runs one step at a time.
type Session struct {
	link     Link
	requests io.Writer
	output   *bounded
	replies  *bufio.Reader // of output
	ended    func() string // waits for the shell to end, and returns its standard error
}

// StepError is a script's failure.
type StepError struct {
	Script string
	Reason string // in clawup's own words, so fit to publish; may be empty
	Output string // may hold addresses and what an agent wrote
}

func (e *StepError) Error() string { return e.Script + ".sh failed: " + e.Output }

type step struct {
	script string
	args   []string
	input  []byte
	limit  time.Duration // shortStep if zero
}

// facts are the "name<TAB>value" lines of a script's output.
type facts map[string][]string

func (f facts) last(name string) string {
	if values := f[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// Start begins a session over a link, which it closes on an error. ctx bounds only the start.
func Start(ctx context.Context, link Link, intent Intent) (*Session, error) {
	shell, err := runProgram(ctx, link, "session", string(intent))
	if err != nil {
		link.Close()
		return nil, err
	}
	output := &bounded{output: shell.Out}
	return &Session{link: link, requests: shell.In, output: output, replies: bufio.NewReader(output), ended: sync.OnceValue(func() string {
		link.Close()
		stderr, _ := shell.Wait() // the caller has the cause already
		return stderr
	})}, nil
}

// Close ends the session. The host frees the lock once the step under way, if any, is over.
func (s *Session) Close() { s.link.Close() }

// quote writes words so that a shell takes each as it is.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

func setArgs(args ...string) string { return "set -- " + quote(args...) + "\n" }

// run returns the step's facts also if it fails. If ctx ends first, so does the session.
func (s *Session) run(ctx context.Context, st step) (facts, error) {
	ctx, cancel := context.WithTimeout(ctx, max(st.limit, shortStep))
	defer cancel()
	defer context.AfterFunc(ctx, s.Close)()

	program := setArgs(st.args...) + script(st.script)
	request := append(fmt.Appendf(nil, "%d %d\n%s", len(program), len(st.input), program), st.input...)
	var reply string
	err := ctx.Err()
	if err == nil {
		_, err = s.requests.Write(request)
	}
	if err == nil {
		s.output.read = 0
		reply, err = s.replies.ReadString(0)
	}
	if err != nil {
		return nil, fmt.Errorf("%w during %s.sh: %w %s", ErrLost, st.script, cmp.Or(ctx.Err(), err), s.ended())
	}
	status, output, _ := strings.Cut(strings.TrimSuffix(reply, "\x00"), "\n")
	return readOutput(st.script, output, status == "0")
}

func readOutput(script, output string, succeeded bool) (facts, error) {
	told := facts{}
	var name, value string
	for line := range strings.SplitSeq(output, "\n") {
		name, value, _ = strings.Cut(line, "\t")
		told[name] = append(told[name], value)
	}
	if succeeded {
		return told, nil
	}
	failure := &StepError{Script: script, Output: lastLines(output)}
	// Only the last line is sure to be the script's own.
	if name == "reason" {
		failure.Reason = value
	}
	return told, failure
}

func lastLines(output string) string {
	const most = 4000
	return strings.ToValidUTF8(strings.TrimSpace(output[max(0, len(output)-most):]), "")
}

// Lock takes the host's lock until the session ends. If it is still held after wait, Lock returns by whom.
func (s *Session) Lock(ctx context.Context, who string, wait time.Duration) (locked bool, holder string, err error) {
	seconds := strconv.FormatFloat(wait.Seconds(), 'f', 1, 64)
	told, err := s.run(ctx, step{script: "lock", args: []string{who, seconds}, limit: wait + shortStep})
	return told.last("locked") != "", told.last("holder"), err
}
