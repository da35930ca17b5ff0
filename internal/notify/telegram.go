package notify

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

type telegram struct{ api, token, chat string }

var telegramAdvice = map[int]string{
	http.StatusBadRequest:   "; check notify.telegram, and write to the bot once from that chat",
	http.StatusForbidden:    "; add the bot to the chat, or unblock it",
	http.StatusUnauthorized: "; check " + TelegramTokenVariable,
	http.StatusNotFound:     "; check " + TelegramTokenVariable,
}

// moved says that a group has become a supergroup, which has this id.
type moved int64

func (m moved) Error() string { return "the chat has moved; set notify.telegram to " + m.chat() }
func (m moved) chat() string  { return strconv.FormatInt(int64(m), 10) }

func (t telegram) post(ctx context.Context, text string) error {
	err := t.postTo(ctx, t.chat, text)
	if to, ok := errors.AsType[moved](err); ok {
		return t.postTo(ctx, to.chat(), text)
	}
	return err
}

// postTo names no parse_mode, so the text needs no escaping.
func (t telegram) postTo(ctx context.Context, chat, text string) error {
	message := struct {
		Chat    string `json:"chat_id"`
		Text    string `json:"text"`
		Preview struct {
			Off bool `json:"is_disabled"`
		} `json:"link_preview_options"`
	}{Chat: chat, Text: text}
	message.Preview.Off = true
	return t.ask(ctx, "sendMessage", message)
}

func (t telegram) check(ctx context.Context) (string, error) {
	question := struct {
		Chat string `json:"chat_id"`
	}{t.chat}
	return "the token is accepted, and the bot knows chat " + t.chat, t.ask(ctx, "getChat", question)
}

func (t telegram) ask(ctx context.Context, method string, message any) error {
	var answer struct {
		OK          bool   `json:"ok"`
		Code        int    `json:"error_code"`
		Description string `json:"description"`
		Parameters  struct {
			RetryAfter uint32 `json:"retry_after"`
			MovedTo    moved  `json:"migrate_to_chat_id"`
		} `json:"parameters"`
	}
	switch err := call(ctx, t.api+"/bot"+url.PathEscape(t.token)+"/"+method, "", message, &answer); {
	case err != nil || answer.OK:
		return err
	case answer.Parameters.MovedTo != 0:
		return answer.Parameters.MovedTo
	case answer.Code == http.StatusTooManyRequests:
		return rateLimited(time.Duration(answer.Parameters.RetryAfter) * time.Second)
	}
	return errors.New(cmp.Or(answer.Description, "refused with no reason") + telegramAdvice[answer.Code])
}
