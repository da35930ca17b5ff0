package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/problem"
)

// question is answered by its flag, or else on the terminal, or else by its usual answer.
type question struct {
	flag, text, usual string
	choices           []choice           // each can be picked by its number
	many              bool               // the answer is a list, with commas
	optional          bool               // it may have no answer
	check             func(string) error // by default, an answer must be one of the choices
}

type choice struct{ value, note string }

// interview asks questions until one fails, and then keeps that error and asks no more.
type interview struct {
	cmd   *cobra.Command
	input *bufio.Reader // nil to ask nothing
	err   error
}

func newInterview(cmd *cobra.Command, mayAsk bool) *interview {
	if mayAsk && onTerminal() {
		return &interview{cmd: cmd, input: bufio.NewReader(os.Stdin)}
	}
	return &interview{cmd: cmd}
}

func (i *interview) ask(q question) string {
	if i.err != nil {
		return ""
	}
	if given := i.cmd.Flags().Changed(q.flag); given || i.input == nil {
		if given {
			q.usual = i.cmd.Flag(q.flag).Value.String()
		}
		answer, err := q.read("")
		if err != nil {
			i.err = fmt.Errorf("--%s: %w", q.flag, err)
		}
		return answer
	}
	if q.choices != nil {
		i.cmd.PrintErrln()
		table := newTable(i.cmd.ErrOrStderr())
		for n, c := range q.choices {
			fmt.Fprintf(table, "%3d\t%s\t%s\n", n+1, markdown.Line(c.value), markdown.Line(c.note))
		}
		i.err = table.Flush()
	}
	for {
		prompt := q.text
		if q.usual != "" {
			prompt += " [" + q.usual + "]"
		}
		i.cmd.PrintErr(markdown.Line(prompt), ": ")
		line := i.readLine()
		answer, err := q.read(line)
		if i.err != nil || err == nil {
			return answer
		}
		i.cmd.PrintErrln(" ", markdown.Line(err.Error()))
	}
}

func (i *interview) readLine() string {
	line, err := interruptible(i.cmd.Context(), func() (string, error) { return i.input.ReadString('\n') })
	if err == nil {
		return line
	}
	i.err = cmp.Or(i.cmd.Context().Err(), errors.New("the input ended, and nothing was written"))
	i.cmd.PrintErrln()
	return ""
}

// read turns what was typed into an answer.
func (q question) read(line string) (string, error) {
	if line = strings.TrimSpace(line); line == "" {
		line = strings.TrimSpace(q.usual)
	}
	if line == "" && q.optional {
		return "", nil
	}
	parts := []string{line}
	if q.many {
		parts = strings.Split(line, ",")
		if !strings.Contains(line, "/") { // a folder's name may have a space
			parts = strings.Fields(strings.Join(parts, " "))
		}
	}
	var values []string
	for _, c := range q.choices {
		values = append(values, c.value)
	}
	for at, part := range parts {
		part = strings.TrimSpace(part)
		if n, err := strconv.Atoi(part); err == nil && n >= 1 && n <= len(values) {
			part = values[n-1]
		} else if slices.Contains(values, strings.ToLower(part)) {
			part = strings.ToLower(part)
		}
		switch parts[at] = part; {
		case part == "":
			return "", errors.New("this needs a value")
		case q.check != nil:
			if err := q.check(part); err != nil {
				return "", err
			}
		case values != nil && !slices.Contains(values, part):
			return "", fmt.Errorf("%q is not a choice; %s", part, problem.Suggest(part, values))
		}
	}
	return strings.Join(parts, ","), nil
}
