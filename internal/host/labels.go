package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// ErrStaleLabels means that another controller changed the labels first, and that nothing was done.
var ErrStaleLabels = errors.New("the host's labels have changed")

// Occasion says what a machine does before it takes new labels.
type Occasion string

// The occasions.
const (
	Update   Occasion = "update"   // nothing
	Claim    Occasion = "claim"    // checks that it is unused and fit to be a host
	Activate Occasion = "activate" // checks that it is fit to be a host
	Retire   Occasion = "retire"   // stops the gateway for good, and takes its secrets off
	Purge    Occasion = "purge"    // deletes the volume, and takes no new labels
)

// Relabel is a change to the labels of a machine that holds its own. Labels are one line of text.
type Relabel struct {
	Occasion Occasion
	From, To string
	// What Claim and Activate check the machine against.
	Port int
	Arch string
}

// ReadLabels returns the machine's labels, or "" if it has none. It writes nothing there.
func ReadLabels(ctx context.Context, link Link) (string, error) {
	told, err := runLabels(ctx, link, handshakeTimeout, "read")
	if _, answered := told["labels"]; err == nil && !answered {
		return "", errors.New("the login did not run clawup's command: its user needs a shell, and no forced command")
	}
	return told.last("labels"), err
}

// Run makes the change in one step, if the labels are still r.From. It does not need the host's lock.
func (r Relabel) Run(ctx context.Context, link Link) error {
	told, err := runLabels(ctx, link, longStep, string(r.Occasion), r.From, r.To, strconv.Itoa(r.Port), r.Arch)
	if err == nil && told.last("stale") != "" {
		return ErrStaleLabels
	}
	return err
}

// runLabels leaves the link open, unless ctx or the limit ends first.
func runLabels(ctx context.Context, link Link, limit time.Duration, args ...string) (facts, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(ctx, link.Close)()
	shell, err := runProgram(ctx, link, "labels", args...)
	if err != nil {
		return nil, err
	}
	shell.In.Close()
	output, readErr := io.ReadAll(&bounded{output: shell.Out})
	if readErr != nil {
		link.Close() // or the shell might never end
	}
	stderr, err := shell.Wait()
	if cause := cmp.Or(ctx.Err(), readErr); cause != nil {
		return nil, fmt.Errorf("%w: %w", ErrLost, cause)
	}
	if err != nil && !strings.Contains(string(output), "\nreason\t") {
		return nil, fmt.Errorf("%w: %s", err, lastLines(string(output)+stderr))
	}
	return readOutput("labels", strings.TrimSuffix(string(output), "\n"), err == nil)
}
