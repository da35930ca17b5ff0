package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/daemon"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/nap"
)

const (
	followEvery = time.Second
	followLines = 1000 // that each look at a gateway's log reads
)

// logReader prints what is new each time that it is asked.
type logReader struct {
	cmd     *cobra.Command
	asJSON  bool
	most    int
	looked  bool
	lines   []string
	printed map[string]controller.Activity
	title   func(subject string) string
}

func newLogs() *cobra.Command {
	var gateway, follow bool
	reader := &logReader{}
	cmd := &cobra.Command{
		Use:   "logs AGENT",
		Short: "Show an agent's recent heartbeats and runs, or its gateway's log",
		Long: `Show an agent's recent heartbeats and its runs on tickets and pull requests, oldest first, with outcome and tokens.

The fleet's secrets are masked. With --format json, each entry is one line of JSON.`,
		Example: "  clawup logs writer\n  clawup logs writer --gateway -f",
		Args:    oneAgent,
	}
	format := addFormat(cmd, "text", "json")
	cmd.Flags().BoolVar(&gateway, "gateway", false, "show the log of its gateway, which a squad shares")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing what is new, until Ctrl-C")
	cmd.Flags().IntVarP(&reader.most, "lines", "n", 20, "show the last `NUMBER` entries")
	cmd.RunE = withSite(func(cmd *cobra.Command, args []string, site daemon.Site, _ daemon.Home) error {
		ctx := cmd.Context()
		agent, err := site.Agent(args[0])
		if err != nil {
			return err
		} else if reader.most < 1 {
			return errors.New("--lines must be 1 or more")
		}
		reader.cmd, reader.asJSON, reader.title = cmd, format.value == "json", site.Titles(ctx)
		look := reader.activity
		if gateway {
			look = reader.gateway
		}
		for said := ""; ; {
			err := masked(site, visiting(ctx, site, agent.Name, func(v *controller.Visit) error {
				for {
					if err := look(ctx, v); err != nil || !follow || !nap.For(ctx, followEvery) {
						return err
					}
					said = ""
				}
			}))
			if !follow || !reader.looked {
				return err
			}
			// A gateway that restarts is waited for.
			if ctx.Err() == nil && err != nil && err.Error() != said {
				said = err.Error()
				cmd.PrintErrln("clawup: waiting, since", markdown.Line(said))
			}
			if !nap.For(ctx, 5*followEvery) {
				return nil
			}
		}
	})
	return cmd
}

func (r *logReader) print(value any, text string) (err error) {
	if r.asJSON {
		return json.NewEncoder(r.cmd.OutOrStdout()).Encode(value)
	}
	_, err = fmt.Fprintln(r.cmd.OutOrStdout(), text)
	return err
}

// activity prints a run again when its outcome or its tokens change.
func (r *logReader) activity(ctx context.Context, v *controller.Visit) error {
	all, err := v.Activity(ctx, max(r.most, 50))
	if !r.looked {
		r.printed = map[string]controller.Activity{}
		for _, a := range all[:max(0, len(all)-r.most)] {
			r.printed[a.ID] = a
		}
		if len(all) == 0 && err == nil {
			r.cmd.PrintErrln("No heartbeat or run yet.")
		}
	}
	r.looked = true
	for _, a := range all {
		if old := r.printed[a.ID]; old.Outcome != a.Outcome || old.Tokens != a.Tokens {
			if r.printed[a.ID] = a; a.Kind == "run" {
				a.Detail = r.title(a.Detail)
			}
			err = errors.Join(err, r.print(a, describeActivity(a)))
		}
	}
	return err
}

func describeActivity(a controller.Activity) string {
	return strings.TrimSpace(fmt.Sprintf("%s  %-9s  %-9s  %6d tokens  %s",
		a.Began.Local().Format(time.DateTime), a.Kind, markdown.Line(a.Outcome), a.Tokens, markdown.Cut(markdown.Line(a.Detail), 200)))
}

func (r *logReader) gateway(ctx context.Context, v *controller.Visit) error {
	lines, err := v.GatewayLog(ctx, max(r.most, followLines))
	if err != nil {
		return err
	}
	news := lines[max(0, len(lines)-r.most):]
	if r.looked {
		news = after(r.lines, lines)
	}
	r.looked, r.lines = true, lines
	for _, line := range news {
		err = errors.Join(err, r.print(struct {
			Line string `json:"line"`
		}{line}, line))
	}
	return err
}

// after returns the lines of a log's end that an earlier look at its end did not have.
func after(old, now []string) []string {
	for shared := min(len(old), len(now)); shared > 0; shared-- {
		// The last of the old lines may have been half written.
		if tail := old[len(old)-shared:]; slices.Equal(tail[:shared-1], now[:shared-1]) && strings.HasPrefix(now[shared-1], tail[shared-1]) {
			if now[shared-1] != tail[shared-1] {
				shared--
			}
			return now[shared:]
		}
	}
	return now
}
