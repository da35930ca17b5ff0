// Package notify sends alerts to a fleet's owner, on Slack or Telegram.
package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/secret"
)

// The controller's variables that hold the tokens. Each also has a _FILE form.
const (
	SlackTokenVariable    = "CLAWUP_SLACK_TOKEN"
	TelegramTokenVariable = "CLAWUP_TELEGRAM_TOKEN"
)

const (
	maxText     = 4000 // bytes, and so within both services' limits in characters
	maxAnswer   = 1 << 20
	maxAttempts = 3
	maxWait     = 30 * time.Second
	timeout     = 15 * time.Second
)

// Target is a Slack channel or a Telegram chat. A fleet.Notify converts to it.
type Target struct{ Slack, Telegram string }

// ErrNoTarget is New's answer for a fleet that asks for no alerts.
var ErrNoTarget = errors.New("the manifest names no place for alerts")

// Sender sends alerts to one place. It is safe for concurrent use.
type Sender struct {
	name     string
	service  service
	redactor secret.Redactor
}

type service interface {
	post(ctx context.Context, text string) error
	check(ctx context.Context) (found string, err error)
}

// New reads the target's token from the controller's environment, and calls nobody.
func New(target Target, getenv func(string) string) (Sender, error) {
	name, variable := "Slack", SlackTokenVariable
	switch {
	case target == Target{}:
		return Sender{}, ErrNoTarget
	case target.Slack == "":
		name, variable = "Telegram", TelegramTokenVariable
	}
	token, err := secret.FromEnv(getenv, variable)
	if token = strings.TrimSpace(token); err != nil {
		return Sender{}, err
	} else if token == "" {
		return Sender{}, fmt.Errorf("%s is not set: set it to the token of the %s bot that sends alerts", variable, name)
	}
	api := func(variable, usual string) string {
		return strings.TrimRight(cmp.Or(strings.TrimSpace(getenv(variable)), usual), "/")
	}
	s := Sender{name: name, redactor: secret.NewRedactor(token, url.PathEscape(token))}
	if target.Slack != "" {
		s.service = slack{api("CLAWUP_SLACK_API_URL", "https://slack.com/api"), token, target.Slack}
	} else {
		s.service = telegram{api("CLAWUP_TELEGRAM_API_URL", "https://api.telegram.org"), token, target.Telegram}
	}
	return s, nil
}

// Send delivers text as plain text, cut to fit one message. It waits out a short rate limit.
// After an error the alert may or may not have arrived, and the caller decides when to try again.
func (s Sender) Send(ctx context.Context, text string) error {
	text = markdown.Cut(s.redactor.Redact(strings.ToValidUTF8(text, "\uFFFD")), maxText)
	for attempt := 1; ; attempt++ {
		err := s.service.post(ctx, text)
		if err == nil {
			return nil
		}
		if wait, ok := errors.AsType[rateLimited](err); ok && attempt < maxAttempts && time.Duration(wait) <= maxWait && nap.For(ctx, time.Duration(wait)) {
			continue
		}
		if ctx.Err() != nil {
			return fmt.Errorf("alerting on %s: %w", s.name, ctx.Err())
		}
		return s.failure("alerting on", err)
	}
}

// failure keeps only the cause's text, since Telegram's token is part of the URL that it holds.
func (s Sender) failure(activity string, cause error) error {
	return fmt.Errorf("%s %s: %s", activity, s.name, markdown.Cut(markdown.Line(s.redactor.Redact(cause.Error())), 500))
}

// rateLimited is how long the service asks to be left alone.
type rateLimited time.Duration

func (r rateLimited) Error() string {
	return fmt.Sprintf("too many messages; the service asks for a wait of %v", time.Duration(r))
}

var client = &http.Client{
	Timeout:       timeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // the token goes nowhere else
}

// call posts a message and decodes the answer whatever its status, since both services explain a failure there.
func call(ctx context.Context, address, bearer string, message, answer any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("the API's address is not a URL")
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	limited := response.StatusCode == http.StatusTooManyRequests
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); limited && err == nil {
		return rateLimited(time.Duration(seconds) * time.Second)
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(answer) != nil {
		return fmt.Errorf("the answer, with status %d, is not the API's", response.StatusCode)
	}
	return nil
}
