package cli

import (
	"bufio"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/markdown"
)

// confirm asks a question, unless the command was given --yes. With no terminal the answer is no.
func confirm(cmd *cobra.Command, question string) bool {
	if yes, _ := cmd.Flags().GetBool("yes"); yes {
		return true
	}
	if !onTerminal() {
		return false
	}
	answer := strings.ToLower(askLine(cmd, question+" [y/N]"))
	return answer == "y" || answer == "yes"
}

// askLine returns nothing after Ctrl-C or Ctrl-D.
func askLine(cmd *cobra.Command, question string) string {
	cmd.PrintErr(markdown.Printable(question), " ")
	line, err := interruptible(cmd.Context(), func() ([]byte, error) { return bufio.NewReader(os.Stdin).ReadBytes('\n') })
	if err != nil {
		cmd.PrintErrln()
		return ""
	}
	return strings.TrimSpace(string(line))
}
