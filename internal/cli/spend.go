package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/daemon"
	"github.com/clawup/clawup/internal/spend"
)

const mostSubjects = 10

func newSpend() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "spend [AGENT]",
		Short: "Show the tokens that agents have used",
		Long: `Show the tokens that agents have used, by agent, by day and by pull request or ticket, with each agent's daily budget.

It exits 1 if a host or a gateway could not be read, after it has printed the rest.`,
		Example: "  clawup spend\n  clawup spend eng --days 30 --format json",
		Args:    cobra.MaximumNArgs(1),
	}
	days := cmd.Flags().Int("days", 7, "show the last `N` days, with today")
	format := addFormat(cmd, "text", "json")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *days < 1 || *days > spend.MostDays {
			return fmt.Errorf("--days must be from 1 to %d", spend.MostDays)
		}
		return nil
	}
	cmd.RunE = withSite(func(cmd *cobra.Command, args []string, site daemon.Site, _ daemon.Home) error {
		var agents []string
		for _, name := range args {
			agent, err := site.Agent(name)
			if err != nil {
				return err
			}
			agents = append(agents, agent.Name)
		}
		done := busy(cmd, "Reading the hosts")
		report, unread := site.Spend(cmd.Context(), *days, agents...)
		done()
		var err error
		if cmd.Context().Err() != nil {
			return unread
		} else if format.value == "json" {
			err = writeJSON(cmd.OutOrStdout(), report)
		} else {
			err = writeSpend(painted(cmd.OutOrStdout(), tableHead), report, site.Titles(cmd.Context()))
		}
		if err != nil {
			return err
		}
		return masked(site, unread)
	})
	return cmd
}

func writeSpend(out io.Writer, report spend.Report, title func(string) string) error {
	w := newTable(out)
	for _, table := range []spend.Table{report.ByAgent(), report.ByDay(), report.BySubject(mostSubjects, title)} {
		if len(table) < 2 {
			continue
		}
		fmt.Fprintln(w, strings.ToUpper(strings.Join(table[0], "\t")))
		for _, row := range table[1:] {
			fmt.Fprintln(w, strings.TrimRight(strings.Join(row, "\t"), "\t"))
		}
		fmt.Fprintln(w)
	}
	for _, gap := range report.Gaps(func(name string) string { return name }) {
		fmt.Fprintln(w, gap)
	}
	fmt.Fprintf(w, "Days are those of %s. %s\n", report.Zone, spend.Unseen)
	return w.Flush()
}
