package drift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/notify"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/words"
)

// issueKind marks the issue that takes the alerts of a fleet with no chat.
const issueKind = "alerts"

const maxMessage = 3600 // bytes, which leaves room for the heading in what notify sends whole

// Applied takes in the end of an apply. It sends nothing.
func (f *Flow) Applied(ctx context.Context, repo string, a controller.Applied) error {
	return f.update(ctx, repo, func(s *state) {
		if a.Notify != nil {
			s.Notify = *a.Notify
		}
		for _, h := range a.Report.Hosts {
			if known := s.Hosts[h.Host]; known != nil {
				known.applied(h)
			}
		}
		if s.Deployed = ""; a.Err == nil && !a.Report.Failed() {
			s.Deployed = a.Commit
			s.succeed(applies, fmt.Sprintf("%sThe apply of %.7s succeeded. %s.", good, a.Commit, a.Title))
			return
		}
		mark := bad
		if reconcile.AwaitsConfirmation(a.Report, a.Err) {
			mark = waiting
		}
		lines := []string{fmt.Sprintf("%sCommit %.7s: %s. %s", mark, a.Commit, a.Title, a.Link)}
		if controller.IsInvalid(a.Err) {
			lines = append(lines, "No drift is repaired until the files are mended.")
		}
		if a.Err != nil {
			lines = append(lines, a.Err.Error())
		}
		s.fail(applies, a.Commit+mark, strings.Join(append(lines, failures(a.Report)...), "\n"))
	})
}

// applied leaves it to the next sweep to say that a host is back.
func (h *hostState) applied(report reconcile.HostReport) {
	if h.Rest, h.Repairs = 0, 0; report.Failure == nil {
		h.Fault = ""
	}
	for _, saved := range report.Edits {
		h.Edited = slices.DeleteFunc(h.Edited, func(e reconcile.EditedFile) bool { return e.Agent == saved.Agent && e.Path == saved.Path })
	}
}

func failures(report reconcile.Report) []string {
	var failed news
	for _, h := range report.Hosts {
		if h.Failure != nil && h.Outcome != reconcile.HeldBack {
			failed.add(bad, h.Host, h.Failure.What+".")
		}
	}
	return failed.lines()
}

// Alert empties the outbox. A line leaves it only once it has been sent, so after an error it may arrive twice.
func (f *Flow) Alert(ctx context.Context, repo string) error {
	for {
		s, err := f.read(ctx, repo)
		if err != nil || len(s.Outbox) == 0 {
			return err
		}
		text, sent := "clawup, "+repo, 0
		if s.Dropped > 0 {
			text += fmt.Sprintf(" (%s could not be sent)", words.Count(s.Dropped, "earlier alert"))
		}
		for ; sent < len(s.Outbox) && len(text)+len(s.Outbox[sent]) < maxMessage; sent++ {
			text += "\n" + s.Outbox[sent]
		}
		if err := f.send(ctx, repo, s.Notify, text); err != nil {
			return err
		}
		err = f.update(ctx, repo, func(now *state) {
			meanwhile := now.Dropped - s.Dropped
			now.Outbox, now.Dropped = now.Outbox[max(sent-meanwhile, 0):], max(meanwhile-sent, 0)
		})
		if err != nil {
			return err
		}
	}
}

func (f *Flow) send(ctx context.Context, repo string, target fleet.Notify, text string) error {
	sender, err := notify.New(notify.Target(target), f.Getenv)
	if err == nil {
		return sender.Send(ctx, text)
	} else if !errors.Is(err, notify.ErrNoTarget) {
		return err
	}
	gh, err := f.Client(ctx, repo)
	if err != nil {
		return err
	}
	settings, err := gh.Settings(ctx)
	if err != nil {
		return err
	}
	if !settings.Private {
		f.Log.Warn("this alert goes to nobody, as the repo is public: set notify in the manifest", "repo", repo, "alert", text)
		return nil
	}
	if err := gh.AddToIssue(ctx, issueKind, "Alerts from clawup", markdown.Fence("text", text)); err != nil {
		return fmt.Errorf("%w: give clawup write access to issues, or set notify in the manifest", err)
	}
	return nil
}
