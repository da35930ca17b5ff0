package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/cloud/local"
	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/daemon"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the health of each host and agent, the queues, and the poller",
		Example: "  clawup status\n  clawup status --format json",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "text", "json")
	show := withSite(func(cmd *cobra.Command, _ []string, site daemon.Site, poller daemon.Home) (err error) {
		var all fleetStatus
		done := busy(cmd, "Reading the hosts")
		defer done()
		if all.Status, err = site.Status(cmd.Context()); err != nil {
			return err
		} else if all.Poller, err = poller.State(); err != nil {
			return err
		}
		done()
		if all.Agents, err = agentsOf(cmd, site, all.Status); err != nil {
			cmd.PrintErrln("Not every queue could be read:\n ", strings.ReplaceAll(markdown.Printable(err.Error()), "\n", "\n  "))
		}
		_ = report(cmd, unreadTickets(cmd.Context(), site.Top, site.Files.Tasks)) // it has no errors
		out := cmd.OutOrStdout()
		if format.value == "json" {
			return writeJSON(out, all)
		}
		out = painted(out, statusColours)
		err = writeStatus(out, all.Status)
		fmt.Fprintln(out)
		err = errors.Join(err, writeAgents(out, all.Agents))
		// A fleet that the App or the Action works needs no word of a poller.
		if all.Poller.Log != "" || slices.ContainsFunc(site.Files.Hosts, (*fleet.Host).Local) {
			fmt.Fprintln(out)
			writePoller(out, all.Poller)
		}
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := show(cmd, args)
		if controller.IsInvalid(err) {
			if r, err := openRepo(cmd); err == nil && r.polledFleets() != nil {
				cmd.PrintErrln("The poller is running, and keeps to the last good fleet until these problems are mended:")
			}
		}
		return err
	}
	return cmd
}

type fleetStatus struct {
	reconcile.Status
	Agents []agentStatus `json:"agents"`
	Poller daemon.State  `json:"poller"`
}

func writeStatus(w io.Writer, status reconcile.Status) error {
	table := newTable(w)
	fmt.Fprintln(table, "HOST\tSTATE\tGATEWAY\tCOMMIT\tMACHINE\tPROVIDER\tVOLUME\tAGENTS")
	var remarks []string
	for _, h := range status.Hosts {
		fmt.Fprintln(table, strings.Join(statusRow(h), "\t"))
		remarks = append(remarks, remarksOn(h)...)
	}
	for i, remark := range remarks {
		if i == 0 {
			fmt.Fprintln(table)
		}
		fmt.Fprintln(table, markdown.Line(remark))
	}
	return table.Flush()
}

func statusRow(h reconcile.HostStatus) []string {
	gateway, commit, machine, volume := "-", "-", "-", "-"
	if h.State == reconcile.StateUnreachable {
		gateway = "unknown"
	}
	if m := h.Machine; m != nil {
		address := m.Address
		if m.Private {
			address = "tailnet"
		}
		machine = cmp.Or(strings.Join(strings.Fields(m.Type+" "+m.Region+" "+address), " "), "-")
		if h.Healthy {
			gateway = "healthy"
		} else if h.State != reconcile.StateUnreachable || !m.Running {
			gateway = "down"
		}
	}
	if v := h.Volume; v != nil {
		if volume = "folder"; v.SizeGB > 0 {
			volume = fmt.Sprintf("%d GB", v.SizeGB)
		}
		if h.Machine == nil && v.Region != "" {
			volume += " in " + v.Region
		}
	}
	switch {
	case h.WorkingTree && h.Commit != "":
		commit = fmt.Sprintf("%.7s+edits", h.Commit)
	case h.WorkingTree:
		commit = "working tree"
	case h.Commit != "":
		commit = fmt.Sprintf("%.7s", h.Commit)
	}
	return []string{h.Host, string(h.State), gateway, commit, machine, h.Provider, volume, listOrDash(h.Agents)}
}

func remarksOn(h reconcile.HostStatus) (remarks []string) {
	if stopped := local.ErrStopped.Error(); strings.HasSuffix(h.Problem, stopped) {
		remarks = append(remarks, h.Host+": "+stopped)
	} else if problem := cmp.Or(h.Problem, string(h.Fault)); problem != "" {
		remarks = append(remarks, h.Host+": "+problem)
	}
	if h.State == reconcile.StateMoved {
		remarks = append(remarks, h.Host+": its agents have moved, and this volume holds an old copy of their memory until `clawup purge`")
	}
	for _, edited := range h.Edited {
		remarks = append(remarks, fmt.Sprintf("%s has edited %s; its version stays until the repo changes that file", edited.Agent, edited.Path))
	}
	for _, saved := range h.Saved {
		remarks = append(remarks, describeSaved(saved))
	}
	return remarks
}
