package host

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"

	"golang.org/x/crypto/ssh"
)

// Console is a person's shell or command on a host.
type Console struct {
	Agent   string   // in whose workspace it runs, as the agents' user; empty for root
	Command []string // empty for a shell

	In       io.Reader
	Out, Err io.Writer
	Terminal Terminal // nil if In and Out are none
}

// Terminal is the person's own.
type Terminal interface {
	Type() string
	Size() (columns, rows int)
	// Relay passes every key on as it is, and reports each new size, until the function that it returns is called.
	Relay(resized func(columns, rows int)) (restore func(), err error)
}

// Attacher is a link that a person can work through.
type Attacher interface {
	// Attach runs a program for bash with the rights of the deploy user, and returns its exit status.
	Attach(ctx context.Context, program string, c Console) (int, error)
}

// Attach runs a console until it ends, and returns its exit status.
func (s *Session) Attach(ctx context.Context, c Console) (int, error) {
	link, ok := s.link.(Attacher)
	if !ok {
		return 0, errors.New("this host has no shell to offer")
	}
	// The program holds no secret, so it may be on a command line, and standard input stays the person's.
	return link.Attach(ctx, setArgs(append([]string{c.Agent}, c.Command...)...)+script("lib")+script("console"), c)
}

func (l sshLink) Attach(ctx context.Context, program string, c Console) (int, error) {
	session, err := l.client.NewSession()
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, l.Close)()
	defer session.Close()
	session.Stdout, session.Stderr = c.Out, c.Err
	// A pipe, because the session would otherwise wait for a last key.
	in := must(session.StdinPipe())
	if c.Terminal != nil {
		columns, rows := c.Terminal.Size()
		if err := session.RequestPty(c.Terminal.Type(), rows, columns, nil); err != nil {
			return 0, err
		}
		restore, err := c.Terminal.Relay(func(columns, rows int) { _ = session.WindowChange(rows, columns) }) // a lost connection shows below
		if err != nil {
			return 0, err
		}
		defer restore()
	}
	// Base64 means the same to any login shell. None that is privileged reads the terminal afterwards.
	command := `bash -c 'eval "$(printf %s ` + base64.StdEncoding.EncodeToString([]byte(program)) + ` | base64 -d)"'`
	if !l.root {
		command = "sudo -n " + command
	}
	if err := session.Start(command); err != nil {
		return 0, err
	}
	go func() {
		_, _ = io.Copy(in, c.In) // the command need not read it all
		in.Close()
	}()
	err = session.Wait()
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return exit.ExitStatus(), nil
	} else if err != nil {
		return 0, cmp.Or(ctx.Err(), ErrLost)
	}
	return 0, nil
}
