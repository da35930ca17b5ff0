package cli

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show each host's health, and whether it equals the working tree",
		Example: "  clawup status\n  clawup status --format json",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		f, err := r.openFleet(cmd)
		if err != nil {
			return err
		}
		status, err := f.Status(cmd.Context())
		if err != nil {
			return err
		}
		if format.value == "json" {
			return writeJSON(cmd.OutOrStdout(), status)
		}
		return writeStatus(cmd.OutOrStdout(), status)
	}
	return cmd
}

func writeStatus(w io.Writer, status reconcile.Status) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tSTATE\tGATEWAY\tCOMMIT\tMACHINE\tVOLUME\tAGENTS")
	var remarks []string
	for _, h := range status.Hosts {
		gateway, commit, machine, volume := "-", "-", "-", "-"
		if m := h.Machine; m != nil {
			machine, gateway = fmt.Sprintf("%s %s %s", m.Type, m.Region, m.Address), "down"
			if h.Healthy {
				gateway = "healthy"
			} else if h.State == reconcile.StateUnreachable {
				gateway = "unknown"
			}
		}
		if h.Volume != nil {
			volume = fmt.Sprintf("%d GB", h.Volume.SizeGB)
		}
		switch {
		case h.WorkingTree && h.Commit != "":
			commit = fmt.Sprintf("%.7s+edits", h.Commit)
		case h.WorkingTree:
			commit = "working tree"
		case h.Commit != "":
			commit = fmt.Sprintf("%.7s", h.Commit)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", h.Host, h.State, gateway, commit, machine, volume, listOrDash(h.Agents))

		if h.Problem != "" {
			remarks = append(remarks, h.Host+": "+h.Problem)
		}
		for _, edited := range h.Edited {
			remarks = append(remarks, fmt.Sprintf("%s has edited %s; its version stays until the repo changes that file", edited.Agent, edited.Path))
		}
		for _, saved := range h.Saved {
			remarks = append(remarks, describeSaved(saved))
		}
	}
	for i, remark := range remarks {
		if i == 0 {
			fmt.Fprintln(table)
		}
		fmt.Fprintln(table, markdown.Line(remark))
	}
	return table.Flush()
}
