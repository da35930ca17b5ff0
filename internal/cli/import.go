package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/words"
)

// importing has the flags of `clawup import`.
type importing struct {
	convertOnly, yes       bool
	from, keyFiles, trusts []string
}

func newImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [NAME|FILE]",
		Short: "Bring a fleet over from the original tool, with its agents' memory",
		Long: `Bring a fleet over from the original tool, in two steps.

The first turns an older manifest and the plugin overlays into clawup.yaml, needs no credentials,
and stops for you to review it. NAME is a manifest in ~/.clawup/configs or ~/.agent-army/configs.

The second makes each agent a new host, stops its old gateway and copies its workspace over SSH.
It asks first, deletes nothing, and skips an agent whose memory the fleet has already.`,
		Example: "  clawup import\n  clawup import --from agent-pm=root@203.0.113.7 --ssh-key old.pem",
		Args:    cobra.MaximumNArgs(1),
	}
	var i importing
	cmd.Flags().BoolVar(&i.convertOnly, "convert-only", false, "write clawup.yaml, and touch no server")
	cmd.Flags().BoolVar(&i.yes, "yes", false, "go on without a review or a question; this accepts no host key")
	cmd.Flags().StringArrayVar(&i.from, "from", nil, "where an agent's old server is, as `AGENT=[USER@]ADDRESS`")
	cmd.Flags().StringArrayVar(&i.keyFiles, "ssh-key", nil, "a private key `FILE` for the old servers")
	cmd.Flags().StringArrayVar(&i.trusts, "host-key", nil, "accept the old server whose host key has this `FINGERPRINT`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		changed, err := convert(cmd, strings.Join(args, ""))
		if err != nil {
			return err
		}
		if i.convertOnly || changed && !i.yes {
			cmd.PrintErrln("No server was touched. Review the manifest, run `clawup key` if there is no secrets.yaml, and then `clawup import` to move the agents' memory.")
			return nil
		}
		return withFleet(i.moveMemory)(cmd, args)
	}
	return cmd
}

func (i *importing) access(cmd *cobra.Command) (access controller.Access, err error) {
	access.From = map[string]string{}
	for _, flag := range i.from {
		agent, address, _ := strings.Cut(flag, "=")
		if address == "" || strings.HasPrefix(address, "@") || strings.HasSuffix(address, "@") {
			return access, fmt.Errorf("--from takes AGENT=[USER@]ADDRESS, which %q is not", flag)
		}
		access.From[strings.ToLower(agent)] = address
	}
	access.Banner = func(text string) { cmd.PrintErrln(markdown.Printable(strings.TrimSpace(text))) }
	access.Trust = func(agent string, key *host.UnknownKeyError) error {
		if slices.Contains(i.trusts, key.Fingerprint) || !i.yes && confirm(cmd, fmt.Sprintf("%s.\nIs that the old server of %s?", key, agent)) {
			return nil
		}
		return fmt.Errorf("%w; if that is the old server's, pass --host-key %s", key, key.Fingerprint)
	}
	var keyFiles []string
	for _, name := range i.keyFiles {
		keyFiles = append(keyFiles, fromStart(cmd, name))
	}
	home, err := os.UserHomeDir()
	if err == nil {
		access.Keys, err = host.LoadUserKeys(home, os.Getenv("SSH_AUTH_SOCK"), keyFiles)
	}
	return access, err
}

func (i *importing) moveMemory(cmd *cobra.Command, f *controller.Fleet, run reconcile.Run) error {
	access, err := i.access(cmd)
	if err != nil {
		return err
	}
	defer access.Keys.Close()
	newcomers, err := f.FindOriginals(cmd.Context(), access)
	if err != nil {
		return fmt.Errorf("nothing was bought or stopped:\n%w", err)
	}
	out := cmd.OutOrStdout()
	coming, left := describeImport(out, newcomers)
	if coming == 0 {
		writeOldServers(out, left)
		return nil
	}
	if !confirm(cmd, fmt.Sprintf("Move %s? The new hosts cost money from now on.", words.Count(coming, "agent"))) {
		return errors.New("nothing was bought or stopped; to go ahead, run `clawup import --yes`")
	}
	arrivals, result, err := f.Import(cmd.Context(), run, newcomers)
	err = writeReport(cmd, "text", result, err)
	for _, a := range arrivals {
		switch {
		case a.Moved:
			left = append(left, a.Newcomer)
		case a.Stuck != nil:
			cmd.PrintErrf("%s may be down: %s\n  Run `clawup import` again, and `clawup apply` if that skips it.\n", a.Agent, markdown.Line(a.Stuck.Error()))
		case a.Halted:
			cmd.PrintErrf("%s is back on its old server, as it was. Mend the fault and run `clawup import` again.\n", a.Agent)
		default:
			cmd.PrintErrf("%s stays on its old server, which was not touched.\n", a.Agent)
		}
	}
	writeOldServers(out, left)
	return err
}

// describeImport says what will happen to each agent. It counts those that come, and returns those that came before.
func describeImport(w io.Writer, newcomers []controller.Newcomer) (coming int, came []controller.Newcomer) {
	for _, n := range newcomers {
		switch {
		case n.Imported:
			fmt.Fprintf(w, "%s: skipped, since the fleet has its memory already; `clawup apply` keeps it running\n", n.Agent)
			if n.Server != "" {
				came = append(came, n)
			}
		case n.Login == "":
			fmt.Fprintf(w, "%s: no old server found; name it with --from %[1]s=ADDRESS, or start the agent anew with `clawup apply`\n", n.Agent)
		default:
			coming++
			fmt.Fprintf(w, "%s: set up the host %s, stop and disable the gateway at %s, copy its workspace (%d MB) and start the agent\n",
				n.Agent, n.Host, n.Login, n.Old.Size>>20+1)
		}
	}
	return coming, came
}

func writeOldServers(w io.Writer, left []controller.Newcomer) {
	if len(left) == 0 {
		return
	}
	fmt.Fprintln(w, "\nThese old servers are still there. They cost money, and hold the old secrets:")
	for _, n := range left {
		fmt.Fprintf(w, "  %s (%s)\n", n.Server, cmp.Or(n.Provider, "of "+n.Agent))
	}
	fmt.Fprintln(w, "Once every agent has moved and works, remove them with the original tool's `destroy`, or in the provider's console.")
}
