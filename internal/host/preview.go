package host

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/release"
)

// ErrSwitching means that a release is going in or out, or that the host has none.
var ErrSwitching = errors.New("the host is between two releases")

// Held is the release that a host serves, as it was at one moment.
type Held struct {
	Record  *Record
	Config  []byte
	Secrets map[string]string
	// Agent is zero if the release has none of the names. The files that were asked for have their data, and the others their SHA-256.
	Agent release.Agent

	runtime string
}

// SameAs reports whether a file that was not asked for has this content.
func SameAs(sealed release.File, data string) bool { return sealed.Data == hash(data) }

// Held reads the release, and git's version of the wanted files of the first of these agents that it has. It takes no lock.
func (s *Session) Held(ctx context.Context, agents []string, wanted func(release.File) bool) (*Held, error) {
	first, _, err := s.held(ctx, nil)
	if err != nil {
		return nil, err
	}
	var agent release.Agent
	for _, name := range slices.Backward(agents) {
		if i := slices.IndexFunc(first.Record.Release.Agents, func(a release.Agent) bool { return a.Name == name }); i >= 0 {
			agent = first.Record.Release.Agents[i]
		}
	}
	var hashes []string
	var files []*release.File
	agent.Files = slices.Clone(agent.Files)
	for i, f := range agent.Files {
		if wanted(f) {
			hashes, files = append(hashes, f.Data), append(files, &agent.Files[i])
		}
	}
	held, contents, err := s.held(ctx, hashes)
	if err != nil {
		return nil, err
	} else if !sameJSON(held.Record, first.Record) || len(contents) != len(files) {
		return nil, ErrSwitching
	}
	for i, f := range files {
		data, err := base64.StdEncoding.DecodeString(contents[i])
		if err != nil {
			return nil, err
		}
		f.Data = string(data)
	}
	held.Agent = agent
	return held, nil
}

func (s *Session) held(ctx context.Context, hashes []string) (_ *Held, files []string, _ error) {
	told, err := s.run(ctx, step{script: "run-preview", args: append([]string{"held"}, hashes...)})
	if _, failed := errors.AsType[*StepError](err); err != nil && !failed {
		return nil, nil, err
	} else if told.last("settled") == "" { // the step's output must not reach an error
		return nil, nil, ErrSwitching
	}
	held := &Held{runtime: told.last("runtime")}
	if held.Record, err = parseRecord(told.last("record")); err != nil {
		return nil, nil, err
	}
	if json.Unmarshal([]byte(told.last("secrets")), &held.Secrets) != nil {
		return nil, nil, errors.New("the host's secrets cannot be read")
	}
	held.Config, err = base64.StdEncoding.DecodeString(told.last("config"))
	return held, told["file"], err
}

// RecordSpend adds a record of tokens, under a name, to a run that has no place and is finished from the start.
func (s *Session) RecordSpend(ctx context.Context, r Run, record []byte, name string, tokens []byte) error {
	_, err := s.run(ctx, step{script: "run-preview", args: []string{"spend", r.key, name}, input: fmt.Appendf(nil, "%s\n%s\n", record, tokens)})
	return err
}

// StartPreview starts a throw-away gateway on the held release's OpenClaw, and returns the one connection to it.
// A host runs one at a time, so it waits for others. The gateway and its folder go when the connection ends, or after life.
// Close returns once they have gone. The session can be used meanwhile.
func (s *Session) StartPreview(ctx context.Context, held *Held, p release.Preview, wait, life time.Duration) (net.Conn, error) {
	var folder archive
	for path, data := range p.Files {
		folder.add(path, data)
	}
	folder.add("port", strconv.Itoa(p.Port))
	folder.add("serve.sh", setArgs(held.runtime)+script("lib")+script("preview-serve"))
	tar := folder.bytes()
	shell, err := runProgram(ctx, s.link, "preview", seconds(wait), seconds(life), strconv.Itoa(len(tar)))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrLost, err)
	}
	defer context.AfterFunc(ctx, s.Close)()
	near, far := net.Pipe()
	go func() {
		// A script that fails reads neither, and says why.
		_, _ = shell.In.Write(tar)
		_, _ = io.Copy(shell.In, far)
		shell.In.Close()
	}()

	out, reason := bufio.NewReader(shell.Out), ""
	for line := ""; line != "ready\tyes\n"; {
		if line, err = out.ReadString('\n'); err != nil {
			far.Close()
			stderr, _ := shell.Wait() // the script's own words say more
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			return nil, &StepError{Script: "preview", Reason: cmp.Or(reason, "the preview's gateway did not start"), Output: lastLines(stderr)}
		}
		if text, ok := strings.CutPrefix(line, "reason\t"); ok {
			reason = strings.TrimSpace(text)
		}
	}
	conn := &previewConn{Conn: near, ended: make(chan struct{}), cut: s.Close}
	go func() {
		defer close(conn.ended)
		_, _ = io.Copy(far, out) // the user of conn sees any failure as the end of the stream
		far.Close()
		_, _ = io.Copy(io.Discard, out)
		_, _ = shell.Wait()
	}()
	return conn, nil
}

type previewConn struct {
	net.Conn
	ended chan struct{}
	cut   func()
}

func (c *previewConn) Close() error {
	err := c.Conn.Close()
	select {
	case <-c.ended:
	case <-time.After(handshakeTimeout):
		c.cut()
	}
	return err
}
