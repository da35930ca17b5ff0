package cli

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/server"
)

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the GitHub App: plan each pull request, and apply each merge",
		Long: `Run the GitHub App: plan each pull request, apply each merge, and repair drift.

It takes webhooks at ` + server.HookPath + ` and is set up by the environment:

  CLAWUP_APP_ID, CLAWUP_APP_PRIVATE_KEY, CLAWUP_WEBHOOK_SECRET   the App
  CLAWUP_REPOS                                                   the fleet repos, as owner/name
  CLAWUP_KEY, HCLOUD_TOKEN                                       to apply; without them it only plans
  CLAWUP_LISTEN, CLAWUP_DATA_DIR                                 optional
  CLAWUP_URL, CLAWUP_CLIENT_ID, CLAWUP_CLIENT_SECRET             to sign in to the dashboard, at /dashboard
  CLAWUP_METRICS_TOKEN                                           for metrics that name agents
  CLAWUP_DATABASE_URL                                            PostgreSQL, to run several replicas
  CLAWUP_DRIFT_INTERVAL                                          how often to look for drift: 5m, or off
  CLAWUP_SLACK_TOKEN, CLAWUP_TELEGRAM_TOKEN                      for the manifest's notify
  CLAWUP_BACKUP_SCHEDULE, CLAWUP_BACKUP_DIR, CLAWUP_BACKUP_KEEP  backups on a cron schedule

Each secret can also come from a file, named in the variable with _FILE after it.`,
		Example: "  clawup serve --env-file clawup.env",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := os.Chdir(startDir(cmd)); err != nil {
				return err
			}
			config, err := server.FromEnv(os.Getenv)
			if err != nil {
				return err
			}
			config.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			return server.Run(cmd.Context(), config)
		},
	}
	addEnvFile(cmd)
	return cmd
}
