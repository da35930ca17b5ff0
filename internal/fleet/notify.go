package fleet

import (
	"regexp"
	"strings"

	"github.com/clawup/clawup/internal/secret"
)

// Notify is where the owner hears of failures and recoveries.
type Notify struct {
	Slack    string `yaml:"slack"`
	Telegram string `yaml:"telegram"`
}

var (
	slackChannel = regexp.MustCompile(`^#?[\pL\pN_.-]+$`)
	telegramChat = regexp.MustCompile(`^(-?\d+|@\w+)$`)
)

func (l *loading) checkNotify() {
	n, at := &l.Notify, l.At.In("notify")
	n.Slack, n.Telegram = strings.TrimSpace(n.Slack), strings.TrimSpace(n.Telegram)
	written := func(key string) bool { return at.In(key).Written() } // to YAML, slack: #agents is a key with no value
	switch {
	case written("slack") && written("telegram"):
		l.errorf(at.In("telegram"), "alerts go to one place; keep slack or telegram")
	case written("slack") && (!slackChannel.MatchString(n.Slack) || secret.Redactor{}.Redact(n.Slack) != n.Slack):
		l.errorf(at.In("slack"), `this must be a channel's id, or its name in quotes, such as "#agents"; the token goes in CLAWUP_SLACK_TOKEN`)
	case written("telegram") && !telegramChat.MatchString(n.Telegram):
		l.errorf(at.In("telegram"), `this must be a chat's id, such as "12345", or a channel's "@name"; the token goes in CLAWUP_TELEGRAM_TOKEN`)
	}
}
