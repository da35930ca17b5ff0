package host

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
)

// Bootstrap is the only command line that a link runs, as `bash -c`. All else comes on standard input.
const Bootstrap = `read -r n && read -r -N "$n" script && eval "$script"`

// Link is a way into one machine. Its methods may be called side by side.
type Link interface {
	// Shell starts Bootstrap with the rights of the deploy user.
	Shell() (*Shell, error)
	DialGateway(ctx context.Context) (net.Conn, error)
	// Close cuts the input and output of every shell. It may be called again.
	Close()
}

// Shell is a bash that runs on a machine.
type Shell struct {
	In  io.WriteCloser
	Out io.Reader
	// Wait returns once the shell has ended. Call it once, after the last read.
	Wait func() (stderr string, err error)
}

// runProgram starts a shell on one script. If ctx ends before that is done, so does the link.
func runProgram(ctx context.Context, link Link, name string, args ...string) (*Shell, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, link.Close)()
	shell, err := link.Shell()
	if err == nil {
		program := "printf '\\0'\n" + setArgs(args...) + script("lib") + script(name)
		if _, err = fmt.Fprintf(shell.In, "%d\n%s", len(program), program); err != nil {
			// A shell that has ended at once says why, as sudo does when it wants a password.
			stderr, _ := shell.Wait()
			err = fmt.Errorf("%w %s", err, lastLines(stderr))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("starting a shell: %w", err)
	}
	shell.Out = &afterLogin{all: bufio.NewReader(shell.Out)}
	return shell, nil
}

// afterLogin is a shell's output from its first NUL on, which leaves out what a user's login scripts print.
type afterLogin struct {
	all   *bufio.Reader
	begun bool
}

func (a *afterLogin) Read(p []byte) (int, error) {
	for !a.begun {
		_, err := a.all.ReadSlice(0)
		if a.begun = err == nil; !a.begun && !errors.Is(err, bufio.ErrBufferFull) {
			return 0, err
		}
	}
	return a.all.Read(p)
}

// mostOutputBytes is above the largest reply, which is a commit's diff in base64.
const mostOutputBytes = 96 << 20

// bounded fails once a script has printed too much to hold in memory.
type bounded struct {
	output io.Reader
	read   int
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.output.Read(p)
	if b.read += n; b.read > mostOutputBytes {
		return 0, fmt.Errorf("it printed over %d MiB", mostOutputBytes>>20)
	}
	return n, err
}

// DialGateway connects to the host's gateway. It may be called beside the session's other methods.
func (s *Session) DialGateway(ctx context.Context) (net.Conn, error) { return s.link.DialGateway(ctx) }

// stream runs one script in a shell of its own, for input or output of any size. If ctx ends, so does the link.
func stream(ctx context.Context, link Link, in io.Reader, out io.Writer, name string, args ...string) error {
	shell, err := runProgram(ctx, link, name, args...)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrLost, err)
	}
	defer context.AfterFunc(ctx, link.Close)()
	if in != nil {
		_, err = io.Copy(shell.In, in)
	}
	shell.In.Close()
	if _, outErr := io.Copy(out, shell.Out); outErr != nil {
		// The script must get to its end, or the session could not be used to start the gateway again.
		_, _ = io.Copy(io.Discard, shell.Out)
		err = outErr
	}
	if stderr, exit := shell.Wait(); exit != nil {
		err = errors.Join(ctx.Err(), err, &StepError{Script: name, Output: lastLines(stderr)})
	}
	return err
}
