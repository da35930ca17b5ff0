package registry

import "slices"

// LinearPlugin is the plugin by which the original tool's fleets route tickets.
const LinearPlugin = "openclaw-linear"

// The credentials of the task systems.
const (
	LinearKey        = "LINEAR_API_KEY"
	LinearHookSecret = "LINEAR_WEBHOOK_SECRET"
	TrelloKey        = "TRELLO_API_KEY"
	TrelloToken      = "TRELLO_TOKEN"
	TrelloHookSecret = "TRELLO_API_SECRET"
	IssuesToken      = "GITHUB_ISSUES_TOKEN"
)

// TaskSystem lists the credentials of a place for tickets. Only the controller uses them.
type TaskSystem struct {
	DisplayName string
	Shared      []Secret // of the account that serves all
	Own         []Secret // of an agent that has a user of its own
	// Token says as whom a call is made, and HookSecret signs webhooks. Either may be empty.
	Token, HookSecret string
}

// All lists the credentials of both kinds.
func (s TaskSystem) All() []Secret { return slices.Concat(s.Shared, s.Own) }

var linearSecrets = []Secret{{EnvVar: LinearKey, Validator: "lin_api_", OtherValidator: "lin_oauth_"}, {EnvVar: LinearHookSecret, Required: new(false)}}

// TaskSystems has what tasks.system can be.
var TaskSystems = Table[TaskSystem]{
	"linear": {DisplayName: "Linear", Shared: linearSecrets, Own: linearSecrets, Token: LinearKey, HookSecret: LinearHookSecret},
	"trello": {
		DisplayName: "Trello", Token: TrelloToken, HookSecret: TrelloHookSecret, Own: []Secret{{EnvVar: TrelloToken}},
		Shared: []Secret{{EnvVar: TrelloKey}, {EnvVar: TrelloToken}, {EnvVar: TrelloHookSecret, Required: new(false)}},
	},
	"github": {DisplayName: "GitHub Issues", Token: IssuesToken, Own: []Secret{{EnvVar: IssuesToken}}},
	"file":   {DisplayName: "Markdown files"},
}
