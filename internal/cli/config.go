package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/edit"
	"github.com/clawup/clawup/internal/edit/splice"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
)

// taskFlags are named after the keys of tasks, but for the first.
var taskFlags = []struct{ flag, key, usage string }{
	{"tasks", "system", "the task `SYSTEM`: linear, trello, github or file"},
	{"team", "team", "the `KEY` of the team on Linear"},
	{"project", "project", "the `NAME` of the project on Linear"},
	{"board", "board", "the `ADDRESS` of the board on Trello"},
	{"repo", "repo", "the `OWNER/NAME` whose issues or files are the tickets"},
	{"folder", "folder", "the `FOLDER` of the files"},
}

func newConfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show or set where tickets come from and where alerts go",
		Long: `Show or set the manifest's tasks and notify, or set a squad's mission.

With no flag it shows them. An empty value, such as --project "", removes a setting.`,
		Example: "  clawup config\n  clawup config --tasks linear --project \"Content Squad\"\n  clawup config --telegram 12345",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	for _, f := range taskFlags {
		flags.String(f.flag, "", f.usage)
	}
	var to fleet.Notify
	flags.StringVar(&to.Telegram, "telegram", "", "send alerts to this Telegram `CHAT`")
	flags.StringVar(&to.Slack, "slack", "", "send alerts to this Slack `CHANNEL`")
	mission := flags.String("mission", "", "what the squad is for, as a `SENTENCE` for its members' AGENTS.md")
	format := addFormat(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var tasks splice.Map
		for _, f := range taskFlags {
			if value := strings.TrimSpace(cmd.Flag(f.flag).Value.String()); flags.Changed(f.flag) {
				tasks = append(tasks, splice.Pair{Key: f.key, Value: value})
			}
		}
		result, err := editFleet(cmd, func(d *edit.Draft) (err error) {
			if tasks != nil && !flags.Changed("tasks") && d.Fleet.TaskSettings.System == "" {
				return errors.New("the manifest names no task system yet; give --tasks too")
			}
			if err = d.Tasks(tasks); err == nil && (flags.Changed("slack") || flags.Changed("telegram")) {
				err = d.Notify(to)
			}
			if err == nil && flags.Changed("mission") {
				err = d.Mission(strings.TrimSpace(*mission))
			}
			return err
		})
		if err != nil {
			return err
		} else if format.value == "json" {
			return writeJSON(cmd.OutOrStdout(), settingsOf(result.Fleet))
		}
		return settingsOf(result.Fleet).print(cmd)
	}
	return cmd
}

type fleetSettings struct {
	Tasks    string   `json:"tasks"`
	Team     string   `json:"team,omitempty"`
	Project  string   `json:"project,omitempty"`
	Board    string   `json:"board,omitempty"`
	Repo     string   `json:"repo,omitempty"`
	Folder   string   `json:"folder,omitempty"`
	Inbox    string   `json:"inbox,omitempty"`
	Slack    string   `json:"slack,omitempty"`
	Telegram string   `json:"telegram,omitempty"`
	Secrets  []string `json:"secrets,omitempty"` // that these settings need
}

func settingsOf(f *fleet.Fleet) fleetSettings {
	t := f.Tasks
	s := fleetSettings{t.System, t.Team, t.Project, t.Board, t.Repo, t.Folder, t.Inbox, f.Notify.Slack, f.Notify.Telegram, nil}
	for _, needed := range f.TaskSecrets() {
		if !needed.Optional && needed.Name != "" {
			s.Secrets = append(s.Secrets, needed.Name)
		}
	}
	if t.System == fleet.GitHub && slices.ContainsFunc(f.Hosts, (*fleet.Host).Local) { // the App and the Action have their own
		s.Secrets = append(s.Secrets, "GH_TOKEN")
	}
	if s.Slack != "" {
		s.Secrets = append(s.Secrets, "CLAWUP_SLACK_TOKEN")
	} else if s.Telegram != "" {
		s.Secrets = append(s.Secrets, "CLAWUP_TELEGRAM_TOKEN")
	}
	return s
}

func (s fleetSettings) print(cmd *cobra.Command) error {
	table := newTable(cmd.OutOrStdout())
	for _, row := range [][2]string{
		{"tasks", cmp.Or(s.Tasks, "none")}, {"team", s.Team}, {"project", s.Project}, {"board", s.Board}, {"repo", s.Repo}, {"folder", s.Folder},
		{"inbox", s.Inbox}, {"slack", s.Slack}, {"telegram", s.Telegram}, {"needs", strings.Join(s.Secrets, ", ")},
	} {
		if row[1] != "" {
			fmt.Fprintf(table, "%s\t%s\n", row[0], markdown.Line(row[1]))
		}
	}
	return table.Flush()
}
