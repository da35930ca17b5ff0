package host

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/heap"
)

// flooding is a machine that prints its greeting, and then more than any limit.
type flooding struct{ greeting string }

type discarded struct{ io.Writer }

func (discarded) Close() error { return nil }

var flood = bytes.Repeat([]byte("y"), 1<<20)

func (f flooding) Shell() (*Shell, error) {
	output := []io.Reader{strings.NewReader(f.greeting)}
	for range 100 {
		output = append(output, bytes.NewReader(flood))
	}
	return &Shell{In: discarded{io.Discard}, Out: io.MultiReader(output...), Wait: func() (string, error) { return "", nil }}, nil
}

func (flooding) DialGateway(context.Context) (net.Conn, error) { return nil, net.ErrClosed }
func (flooding) Close()                                        {}

func TestOutputWithoutEndIsRefusedAtTheLimit(t *testing.T) {
	step := func(link Link) error {
		s, err := Start(t.Context(), link, Look)
		require.NoError(t, err)
		_, _, err = s.Lock(t.Context(), "me", 0)
		return err
	}
	for name, ask := range map[string]func() error{
		"of a step":     func() error { return step(flooding{"\x00"}) },
		"of the labels": func() error { _, err := runLabels(t.Context(), flooding{"\x00"}, shortStep); return err },
	} {
		var err error
		assert.Less(t, heap.MiB(func() { err = ask() }), 250, name)
		assert.ErrorContains(t, err, "printed over 96 MiB", name)
	}
	assert.Zero(t, heap.MiB(func() { assert.ErrorIs(t, step(flooding{}), ErrLost) }), "what a login script prints is not kept")
}
