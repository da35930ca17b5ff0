package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/setup"
)

func newApp() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "app",
		Short:   "Set up the GitHub App",
		Example: "  clawup app create --url https://clawup.example.com",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newAppCreate())
	return cmd
}

func newAppCreate() *cobra.Command {
	var o setup.Options
	cmd := &cobra.Command{
		Use:   "create --url URL",
		Short: "Register the GitHub App, and save its credentials",
		Long: `Register a private GitHub App with the permissions and events that clawup needs.

It prints an address to open in a browser, and waits. It then saves clawup.env, app.pem and
webhook-secret, which only you can read, and leads the browser to the App's install page.
It never replaces a file. For Enterprise Server or ghe.com, set GITHUB_SERVER_URL.`,
		Example: "  clawup app create --url https://clawup.example.com\n" +
			"  clawup app create --url https://clawup.example.com --repo acme/fleet --out /etc/clawup-app",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return createApp(cmd, o) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.URL, "url", "", "the public `URL` at which GitHub will reach the App")
	flags.StringSliceVar(&o.Repos, "repo", nil, "the fleet repo, as `OWNER/NAME`; can be repeated (default: this repo's origin)")
	flags.StringVar(&o.Name, "name", "", "the App's `NAME`, which must be free on GitHub (default: clawup-OWNER)")
	flags.StringVar(&o.Dir, "out", "", "the `DIR` for the credentials (default: clawup/app in your config folder)")
	flags.IntVar(&o.Port, "port", 0, "the loopback `PORT` of the page (default: a free one)")
	return cmd
}

func createApp(cmd *cobra.Command, o setup.Options) (err error) {
	if o.GitHub, err = github.NewEndpoints(os.Getenv("GITHUB_API_URL"), os.Getenv("GITHUB_SERVER_URL")); err != nil {
		return err
	}
	if len(o.Repos) == 0 {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		if o.Repos = []string{r.githubName()}; o.Repos[0] == "" {
			return errors.New("this folder has no origin on " + o.GitHub.Server + ": name the fleet repo with --repo OWNER/NAME, " +
				"and for Enterprise Server or ghe.com set GITHUB_SERVER_URL")
		}
	}
	if o.Dir != "" {
		o.Dir = fromStart(cmd, o.Dir)
	}
	flow, err := setup.Start(cmd.Context(), o)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "Open this page in a browser that is logged in to %s:\n\n  %s\n\n", o.GitHub.Server, flow.Page())
	fmt.Fprintf(out, "If the browser is on another computer, first run this there:\n\n  ssh -N -L %s:%[1]s USER@THIS-HOST\n\nWaiting for GitHub...\n", flow.Address())
	app, err := flow.Wait(cmd.Context())
	if err == nil {
		writeNextSteps(out, app)
	}
	return err
}

func writeNextSteps(w io.Writer, app setup.Result) {
	fmt.Fprintf(w, "\nCreated %s (App %d). Its credentials are in %s\n", markdown.Line(app.Slug), app.ID, app.Dir)
	for _, note := range app.Notes {
		fmt.Fprintln(w, markdown.Line(note))
	}
	path := func(name string) string { return setup.Quote(filepath.Join(app.Dir, name)) }
	addKey := "run this in the fleet repo:\n     clawup key > " + path(setup.FleetKeyFile)
	if info, err := os.Stat(filepath.Join(app.Dir, setup.FleetKeyFile)); err == nil && info.Size() > 0 {
		addKey = "keep the fleet key that is already in " + path(setup.FleetKeyFile) // the shell would empty what may be the only copy
	}
	fmt.Fprintf(w, `
1. Install it on the fleet repo. The browser is on that page now:
     %s
2. To let it deploy, %s
   Put a Hetzner token in %s, or AWS's variables in clawup.env.
3. Run it where %s leads:
     clawup serve --env-file %s
4. Check it:
     clawup doctor --env-file %[5]s
5. Sign in to its dashboard, at /dashboard on the same address.
`, markdown.Line(app.InstallPage()), addKey, path(setup.HetznerFile), app.Webhook, path(setup.EnvFile))
}
