package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/words"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"count": words.Count, "join": strings.Join, "percent": percent, "min": func(a, b int) int { return min(a, b) }, "spark": spark, "asset": assetName,
		"money": words.Money, "tokens": words.Tokens, "exact": words.Exact, "ago": ago, "lasting": words.Lasting, "capital": words.Capital, "phase": phase, "runState": runState,
		"instant": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"pieces":  func(text string) []string { return strings.Split(text, "`") },
		"odd":     func(i int) bool { return i%2 == 1 },
	}
}

func ago(t time.Time) string {
	switch age := time.Since(t); {
	case age < 5*time.Second:
		return "just now"
	case age < time.Minute:
		return fmt.Sprintf("%d s ago", age/time.Second)
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", age/time.Minute)
	case age < 2*day:
		return fmt.Sprintf("%d h ago", age/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", age/day)
	}
}

type badge struct{ Tone, Text string }

func phase(p queue.Phase) badge {
	return cmp.Or(map[queue.Phase]badge{
		queue.Queued: {"quiet", "Queued"}, queue.Running: {"busy", "Running"}, queue.Checking: {"busy", "In checks"},
		queue.Awaiting: {"good", "In review"}, queue.Blocked: {"warn", "Blocked"}, queue.Handled: {"quiet", "Handled"},
	}[p], badge{"quiet", string(p)})
}

func runState(s run.State) badge {
	return cmp.Or(map[run.State]badge{
		run.Active: {"busy", "Running"}, run.Idle: {"quiet", "Waiting"}, run.Stopping: {"warn", "Stopping"}, run.Finished: {"good", "Finished"},
		run.Broken: {"bad", "Failed"},
	}[s], badge{"quiet", words.Capital(string(s))})
}
