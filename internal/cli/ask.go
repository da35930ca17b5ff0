package cli

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/preview"
	"github.com/clawup/clawup/internal/reconcile"
)

func newAsk() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ask AGENT QUESTION",
		Short: "Ask an agent as it is deployed, and as the working tree would make it",
		Long: `Ask an agent as it is deployed, and as the working tree would make it.

Both sides are throw-away agents on its host, with no tools and no memory. Nothing is deployed.
With - as the question, it is read from standard input.`,
		Example: `  clawup ask agent-eng "A test is flaky. What do you do?"
  clawup ask agent-eng --skill pr-review-resolver "The reviewer is wrong. What now?"`,
		Args: cobra.MinimumNArgs(2),
	}
	skill := cmd.Flags().String("skill", "", "show the model the skill `NAME`, which it cannot read without tools")
	format := addFormat(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		question := strings.Join(args[1:], " ")
		if question == "-" {
			data, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), 2*identity.MaxPrompt))
			if question = string(data); err != nil {
				return err
			}
		}
		if question = strings.TrimSpace(question); question == "" {
			return errors.New("the question is empty")
		}
		return runPreview(cmd, format, preview.Request{Agents: args[:1], Question: question, Skill: *skill})
	}
	return cmd
}

// runPreview fails unless something was asked and all went well.
func runPreview(cmd *cobra.Command, format *format, request preview.Request) error {
	return withFleet(func(cmd *cobra.Command, f *controller.Fleet, run reconcile.Run) error {
		request.Proposed, request.Subject, request.Head = f.Rendered(), preview.TreeSubject, run.Commit
		for i, name := range request.Agents {
			request.Agents[i] = strings.ToLower(name)
		}
		if isTerminal(cmd.ErrOrStderr()) {
			cmd.PrintErrln("Starting throw-away agents, which takes about half a minute.")
		}
		report, err := f.Preview(cmd.Context(), request)
		switch out := cmd.OutOrStdout(); {
		case err != nil:
		case len(report.Agents) == 0:
			err = errors.New("no agent has evals: add an evals.yaml beside an identity.yaml")
		case format.value == "json":
			err = writeJSON(out, report)
		default:
			_, err = io.WriteString(painted(out, previewColours), report.Text(columnsOf(out)))
		}
		if err == nil && (report.Failed() || !report.Ran()) {
			err = errors.New(report.Trouble())
		}
		return err
	})(cmd, nil)
}

// columnsOf is zero for what is no terminal.
func columnsOf(w io.Writer) (columns int) {
	if isTerminal(w) {
		columns, _ = ownTerminal{}.Size()
	}
	return columns
}

var previewColours = palette{{`^(PASSES|MENDED): `, green}, {`^(BROKEN|FAILS): `, red}, {`^(NO ANSWER): `, yellow}, {`^(\d+ evals?: .*)`, bold}}
