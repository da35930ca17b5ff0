package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/yamlfile"
)

// readValue reads a line from the terminal without echo, or else all of standard input.
func readValue(cmd *cobra.Command, prompt string) (string, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(cmd.InOrStdin(), 4*secret.MaxValueSize)) }
	if stdin := int(os.Stdin.Fd()); onTerminal() {
		state, err := term.GetState(stdin)
		if err != nil {
			return "", err
		}
		defer term.Restore(stdin, state) //nolint:errcheck // after Ctrl-C, echo would stay off
		cmd.PrintErrf("%s: ", prompt)
		defer cmd.PrintErrln()
		read = func() ([]byte, error) { return term.ReadPassword(stdin) }
	}
	data, err := interruptible(cmd.Context(), read)
	if err != nil {
		return "", fmt.Errorf("reading the value: %w", err)
	}
	value, isText := yamlfile.Text("", data, new(problem.List))
	if !isText {
		return "", errors.New("the value is not UTF-8 text; encode it first, for example with base64")
	}
	// The line end that echo adds is not part of a token. That of a key file is.
	if trimmed := strings.TrimRight(value, "\n"); !strings.Contains(trimmed, "\n") {
		return trimmed, nil
	}
	return value, nil
}
