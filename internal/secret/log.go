package secret

import (
	"context"
	"log/slog"
)

// Log returns a logger that masks each text and error before it hands an entry to log, so that no caller has to.
func (r Redactor) Log(log *slog.Logger) *slog.Logger { return slog.New(masking{log.Handler(), r}) }

type masking struct {
	slog.Handler
	redactor Redactor
}

func (m masking) Handle(ctx context.Context, entry slog.Record) error {
	clean := slog.NewRecord(entry.Time, entry.Level, m.redactor.Redact(entry.Message), entry.PC)
	for a := range entry.Attrs {
		clean.AddAttrs(m.mask(a))
	}
	return m.Handler.Handle(ctx, clean)
}

func (m masking) WithAttrs(attrs []slog.Attr) slog.Handler {
	clean := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		clean[i] = m.mask(a)
	}
	return masking{m.Handler.WithAttrs(clean), m.redactor}
}

func (m masking) WithGroup(name string) slog.Handler {
	return masking{m.Handler.WithGroup(name), m.redactor}
}

// mask leaves the type of a value that holds no secret.
func (m masking) mask(a slog.Attr) slog.Attr {
	text := a.Value.Resolve().String()
	if clean := m.redactor.Redact(text); clean != text {
		return slog.String(a.Key, clean)
	}
	return a
}
