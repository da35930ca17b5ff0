package action

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/notify"
	"github.com/clawup/clawup/internal/secret"
)

// Config is what Run needs.
type Config struct {
	Environ []string  // the runner's variables, and each input as INPUT_<NAME>
	Stdout  io.Writer // the job's log, in which the runner looks for commands

	// The rest is optional.
	Pause      time.Duration // before a job's second try; 2 seconds by default
	Controller func(*controller.Config)
}

const (
	workflowLogin  = "github-actions[bot]"
	appKeyVariable = "CLAWUP_APP_PRIVATE_KEY"
)

// credentialInputs has the inputs that stand for a variable of the controller's.
var credentialInputs = map[string]string{
	"INPUT_KEY":            secret.KeyVariable,
	"INPUT_APP_KEY":        appKeyVariable,
	"INPUT_HCLOUD_TOKEN":   "HCLOUD_TOKEN",
	"INPUT_SLACK_TOKEN":    notify.SlackTokenVariable,
	"INPUT_TELEGRAM_TOKEN": notify.TelegramTokenVariable,
}

var (
	// secretVariable matches all that the controller reads and that is a secret.
	secretVariable = regexp.MustCompile(`^(INPUT_TOKEN|CLAWUP_SECRET_\w+|(CLAWUP|HCLOUD|TAILSCALE)_(\w+_)?(KEY|TOKEN|SECRET)|AWS_SECRET_ACCESS_KEY|AWS_SESSION_TOKEN)$`)
	commitID       = regexp.MustCompile(`^[0-9a-f]{40}$`)
	botLogin       = regexp.MustCompile(`^[\w-]+\[bot\]$`)
)

type environment map[string]string

func newEnvironment(environ []string) environment {
	env := environment{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	for input, variable := range credentialInputs {
		env[variable] = cmp.Or(env[input], env[variable])
	}
	return env
}

func (e environment) get(name string) string { return e[name] }

func (e environment) secrets() (values []string) {
	for name := range e {
		if plain := strings.TrimSuffix(name, "_FILE"); secretVariable.MatchString(plain) {
			value, _ := secret.FromEnv(e.get, plain) // one that cannot be read cannot be printed
			values = append(values, e[plain], value)
		}
	}
	return values
}

// step is what the runner and the workflow say of this step.
type step struct {
	event   string
	payload []byte
	repo    string
	runID   int64
	again   bool // a person re-ran the job
	github  github.Endpoints

	token, login string
	confirm      string
	catchUp      bool
	part         string        // of the agents' work, or empty
	stay         time.Duration // how long a pass over the tickets goes on
	fleet        string        // where to forward to
	app          *github.App   // that acts on work repos
	controller   controller.Config
}

// readStep names every fault, one to a line.
func readStep(env environment) (step, error) {
	var faults []error
	check := func(ok bool, message string) {
		if !ok {
			faults = append(faults, errors.New(message))
		}
	}
	input := func(name, usual string) string { return cmp.Or(strings.TrimSpace(env["INPUT_"+name]), usual) }
	s := step{
		event: env["GITHUB_EVENT_NAME"], repo: env["GITHUB_REPOSITORY"], again: cmp.Or(env["GITHUB_RUN_ATTEMPT"], "1") != "1",
		token: input("TOKEN", ""), login: input("LOGIN", workflowLogin), confirm: strings.ToLower(input("CONFIRM", "")),
	}
	s.runID, _ = strconv.ParseInt(env["GITHUB_RUN_ID"], 10, 64)
	check(s.runID > 0 && github.IsRepoName(s.repo), "GITHUB_RUN_ID or GITHUB_REPOSITORY is not as a runner sets it: do not override them")
	check(s.token != "", "the input token is empty: set the secret that it names, or leave it out, and the workflow's own is used")
	check(botLogin.MatchString(s.login), "the input login is not an App's: write it as NAME[bot], or leave it out")
	check(s.confirm == "" || commitID.MatchString(s.confirm), "the input confirm is not a commit: give all 40 characters of the one whose apply waits")
	check(s.confirm == "" || s.event == dispatched, "the input confirm counts only on workflow_dispatch, where a person gives it: leave it out here")
	catchUp := strings.ToLower(input("CATCH_UP", "false"))
	s.catchUp = catchUp == "true"
	check(s.catchUp || catchUp == "false", "the input catch-up is neither true nor false")

	s.part, s.fleet = strings.ToLower(input("WORK", "")), input("FLEET", "")
	check(slices.Contains([]string{"", forwardPart, lookPart, runPart, ticketsPart}, s.part), "the input work is not forward, look, run or tickets")
	check(s.part != ticketsPart || slices.Contains(ticketEvents, s.event), "the input work is tickets, which is only for "+strings.Join(ticketEvents, ", "))
	s.stay, _ = time.ParseDuration(input("STAY", "10m"))
	check(s.stay > 0 && s.stay <= longestStay, "the input stay is not a time of up to two hours: write it as 30s or 10m")
	check(s.part != forwardPart || github.IsRepoName(s.fleet), "the input fleet is not a repo's name: write the fleet repo as owner/name")

	var payloadErr, appErr, controllerErr error
	if s.payload, payloadErr = os.ReadFile(env["GITHUB_EVENT_PATH"]); payloadErr != nil {
		payloadErr = fmt.Errorf("GITHUB_EVENT_PATH must name the event's file: %w", payloadErr)
	}
	s.github, _ = github.NewEndpoints(env["GITHUB_API_URL"], env["GITHUB_SERVER_URL"]) // controller.FromEnv names the fault
	s.controller, controllerErr = controller.FromEnv(env.get)
	s.controller.Fallback = withhold(s.token, s.controller.Fallback)
	onPull := s.part == lookPart || s.part == runPart
	check(!onPull || s.event == dispatched, "the input work is "+s.part+", which is for workflow_dispatch alone")
	check(!onPull && s.part != ticketsPart || s.controller.Key != nil || controllerErr != nil, "an agent's work takes the fleet key: set the input key")
	if onPull || s.part == ticketsPart && input("APP_ID", "")+env[appKeyVariable] != "" {
		id, _ := strconv.ParseInt(input("APP_ID", ""), 10, 64)
		check(id > 0, "the input app-id is not a number: give the App ID on the App's settings page, not the Client ID")
		if s.app, appErr = github.NewApp(s.github, id, []byte(env[appKeyVariable])); appErr != nil {
			appErr = fmt.Errorf("the input app-key is %w: give it the App's whole .pem file", appErr)
		}
	}
	return s, errors.Join(append(faults, payloadErr, appErr, controllerErr)...)
}

// withhold keeps the workflow's token from the agents, who could pass a check with it.
func withhold(token string, find func(string) (string, error)) func(string) (string, error) {
	return func(name string) (string, error) {
		value, err := find(name)
		if strings.Contains(value, token) {
			return "", fmt.Errorf("CLAWUP_SECRET_%s holds the workflow's own token, which no host may have: give the agent one of its own", name)
		}
		return value, err
	}
}
