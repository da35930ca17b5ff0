package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/host"
)

func newSSH() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ssh AGENT [COMMAND...]",
		Short: "Open a shell in an agent's workspace, or run a command there",
		Long: `Open a shell in an agent's workspace, or run a command there and exit with its status.

Name the agent, its role or its display name. You are the agents' user, with the gateway's programs and variables.
A command of one word is a line for bash. It needs no ssh program, and goes through the tailnet if the fleet does.`,
		Example: "  clawup ssh eng\n  clawup ssh eng cat MEMORY.md\n  clawup ssh --root eng 'journalctl -u clawup-gateway | tail'",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("name an agent, as in `%s eng`", cmd.CommandPath())
			}
			return nil
		},
	}
	root := cmd.Flags().Bool("root", false, "be root, in root's own home folder")
	cmd.Flags().SetInterspersed(false) // what follows the command is the command's
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmd.Flags().Parse(args[1:]); err != nil {
			return cmd.FlagErrorFunc()(cmd, err)
		} else if help, _ := cmd.Flags().GetBool("help"); help {
			return cmd.Help()
		}
		console := host.Console{Command: cmd.Flags().Args(), In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr()}
		if len(console.Command) == 1 {
			console.Command = []string{"bash", "-c", console.Command[0]}
		}
		if onTerminal() && isTerminal(console.Out) {
			console.Terminal = ownTerminal{}
		}
		return throughDoor(cmd, args[0], func(agent *fleet.Agent, door *controller.Door) error {
			if !*root {
				console.Agent = agent.Name
				if state, err := door.Probe(cmd.Context()); err != nil {
					return err
				} else if !state.Installed() {
					return fmt.Errorf("the host of %s has no release yet: apply, or look around with --root", agent.Name)
				}
			}
			status, err := door.Attach(cmd.Context(), console)
			if err == nil && status != 0 {
				return exitStatus(status)
			}
			return err
		})
	}
	return cmd
}

// throughDoor enters the host of the agent that a word stands for.
func throughDoor(cmd *cobra.Command, word string, act func(*fleet.Agent, *controller.Door) error) error {
	_, f, err := openRepoAndFleet(cmd)
	if err != nil {
		return err
	}
	agent, err := f.Find(strings.TrimSpace(word))
	if err != nil {
		return err
	}
	done := busy(cmd, "Reaching "+agent.Name)
	door, err := f.Door(cmd.Context(), agent.Name)
	if done(); err != nil {
		return err
	}
	defer door.Close()
	return act(agent, door)
}

// ownTerminal is standard input and output.
type ownTerminal struct{}

func (ownTerminal) Type() string { return cmp.Or(os.Getenv("TERM"), "xterm") }

func (ownTerminal) Size() (columns, rows int) {
	columns, rows, _ = term.GetSize(int(os.Stdout.Fd())) // some terminals know none
	return cmp.Or(columns, 80), cmp.Or(rows, 24)
}

// Relay asks for the size again and again, since not every system has a signal for it.
func (t ownTerminal) Relay(resized func(columns, rows int)) (restore func(), err error) {
	columns, rows := t.Size()
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, errors.Join(errors.New("the terminal could not be taken over"), err)
	}
	stop := every(100*time.Millisecond, func() {
		if c, r := t.Size(); c != columns || r != rows {
			columns, rows = c, r
			resized(c, r)
		}
	})
	return func() {
		_ = term.Restore(int(os.Stdin.Fd()), before) // it may be gone
		stop()
	}, nil
}
