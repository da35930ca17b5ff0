package notify

import (
	"cmp"
	"context"
	"errors"
	"strings"
)

type slack struct{ api, token, channel string }

// Escaping these three also disarms <!channel> and links with a label.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

var slackAdvice = map[string]string{
	"channel_not_found": "; check notify.slack, and invite the bot if the channel is private",
	"not_in_channel":    "; invite the bot to the channel",
	"missing_scope":     "; give the bot the scope chat:write",
	"invalid_auth":      "; check " + SlackTokenVariable,
}

func (s slack) post(ctx context.Context, text string) error {
	message := struct {
		Channel     string `json:"channel"`
		Text        string `json:"text"`
		Markup      bool   `json:"mrkdwn"`
		UnfurlLinks bool   `json:"unfurl_links"`
		UnfurlMedia bool   `json:"unfurl_media"`
	}{Channel: s.channel, Text: slackEscapes.Replace(text)}
	return s.ask(ctx, "chat.postMessage", message, func(code string) string { return slackAdvice[code] })
}

func (s slack) check(ctx context.Context) (string, error) {
	err := s.ask(ctx, "auth.test", struct{}{}, func(string) string { return "; check " + SlackTokenVariable })
	return "the token is accepted; only an alert shows whether the bot is in " + s.channel, err
}

func (s slack) ask(ctx context.Context, method string, message any, advice func(code string) string) error {
	var answer struct {
		OK    bool   `json:"ok"`
		Error string `json:"error"`
	}
	if err := call(ctx, s.api+"/"+method, s.token, message, &answer); err != nil || answer.OK {
		return err
	}
	return errors.New(cmp.Or(answer.Error, "refused with no reason") + advice(answer.Error))
}
