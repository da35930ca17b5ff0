package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/manual"
)

// parsed finds the command that the arguments name, and reads its flags.
func parsed(args []string) (*cobra.Command, error) {
	cmd, rest, err := newRoot().Find(args)
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	if err = cmd.ParseFlags(rest); err == nil && cmd.HasSubCommands() {
		err = cmd.ValidateArgs(cmd.Flags().Args()) // a word that is no subcommand
	}
	return cmd, err
}

func TestManual_CodeBlocksCallCommandsAsTheyAre(t *testing.T) {
	checked := 0
	for _, page := range manual.Pages(t, os.DirFS("../..")) {
		for _, block := range page.Blocks {
			if block.Language != "sh" && block.Language != "console" {
				continue
			}
			for line := range strings.Lines(block.Text) {
				for _, args := range calls(line) {
					if strings.HasPrefix(line, "sudo ") {
						continue // there it names the file or the service
					}
					checked++
					if cmd, err := parsed(args); assert.NoError(t, err, block.Place) {
						assert.NoError(t, cmd.ValidateArgs(cmd.Flags().Args()), block.Place)
						assert.NoError(t, cmd.ValidateRequiredFlags(), block.Place)
					}
				}
			}
		}
	}
	assert.Positive(t, checked)
}

// A sentence may leave out a command's arguments, or the value of its last flag.
func TestManual_SentencesNameCommandsAndFlagsThatExist(t *testing.T) {
	for _, page := range manual.Pages(t, os.DirFS("../..")) {
		for _, span := range page.Spans {
			if !strings.HasPrefix(span, "clawup ") || strings.HasPrefix(span, "clawup COMMAND") {
				continue
			}
			for _, args := range calls(span) {
				if _, err := parsed(args); err != nil {
					assert.ErrorContains(t, err, "flag needs an argument", "%s: %s", page.Path, span)
				}
			}
		}
	}
}
