package host

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
)

// Original is a server of the original tool. Each call logs in anew, since minutes may lie between two.
type Original struct {
	Login UserLogin
}

// OriginalState is what a Check found.
type OriginalState struct {
	Size    int64 // of the workspace, in bytes
	Stopped bool  // by a Stop that was not taken back
}

// Check finds what would stop a copy, and changes nothing.
func (o Original) Check(ctx context.Context) (OriginalState, error) {
	told, err := o.tell(ctx, "check")
	kilobytes, _ := strconv.ParseInt(told.last("kilobytes"), 10, 64) // an unknown size stops nothing
	return OriginalState{Size: kilobytes << 10, Stopped: told.last("stopped") != ""}, err
}

// Stop stops the gateway, also across a reboot.
func (o Original) Stop(ctx context.Context) error {
	_, err := o.tell(ctx, "stop")
	return err
}

// Resume takes a Stop back. A gateway that did not run before stays as it was.
func (o Original) Resume(ctx context.Context) error {
	_, err := o.tell(ctx, "resume")
	return err
}

// Pack writes the workspace to w as this agent's, and nothing beside it: the secrets there stay.
func (o Original) Pack(ctx context.Context, agent string, w io.Writer) (Cargo, error) {
	cargo := Cargo{Workspace: "workspace", Seeded: []string{agent + "/BOOTSTRAP.md"}}
	told, err := o.tell(ctx, "carry", script("cargo"), "digest")
	if err != nil {
		return cargo, err
	}
	cargo.Digest, _, _ = strings.Cut(told.last("digest"), " ")
	return cargo, o.run(ctx, w, "carry", script("cargo"), "pack")
}

func (o Original) tell(ctx context.Context, args ...string) (facts, error) {
	ctx, cancel := context.WithTimeout(ctx, longStep)
	defer cancel()
	var output strings.Builder
	if err := o.run(ctx, &output, args...); err != nil {
		return nil, err
	}
	return readOutput("original", output.String(), true)
}

func (o Original) run(ctx context.Context, out io.Writer, args ...string) error {
	link, err := o.Login.connect(ctx)
	if err != nil {
		return err
	}
	defer link.Close()
	err = stream(ctx, link, nil, out, "original", args...)
	if failed, ok := errors.AsType[*StepError](err); ok && ctx.Err() == nil && failed.Output != "" {
		return errors.New("on " + o.Login.String() + ": " + failed.Output)
	}
	return err
}
