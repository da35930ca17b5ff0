package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/words"
)

// validation is the JSON form.
type validation struct {
	Valid    bool         `json:"valid"`
	Agents   int          `json:"agents"`
	Hosts    int          `json:"hosts"`
	Problems problem.List `json:"problems"`
}

func newValidate() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "validate",
		Short:   "Report every problem in the fleet's files; this needs no credentials",
		Example: "  clawup validate\n  clawup validate -C ~/fleet --format json",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		done := busy(cmd, "Reading the identities")
		l, err := r.load(cmd.Context())
		if done(); err != nil {
			return err
		}
		problems := l.problems
		if !problems.Failed() {
			problems = append(problems, unreadTickets(cmd.Context(), r.top(), l.files.Tasks)...)
		}
		failed := report(cmd, problems)
		result := validation{Valid: failed == nil, Problems: append(problem.List{}, problems...)}
		if result.Valid {
			for _, r := range l.set.Releases {
				result.Agents, result.Hosts = result.Agents+len(r.Agents), result.Hosts+1
			}
		}
		if format.value == "json" {
			return cmp.Or(writeJSON(cmd.OutOrStdout(), result), failed)
		} else if failed != nil {
			return failed
		}
		summary := fmt.Sprintf("The fleet is valid: %s on %s", words.Count(result.Agents, "agent"), words.Count(result.Hosts, "host"))
		if len(problems) > 0 {
			summary += ", with " + words.Count(len(problems), "warning")
		}
		_, err = fmt.Fprintln(painted(cmd.OutOrStdout(), validColours), summary+".")
		return err
	}
	return cmd
}
