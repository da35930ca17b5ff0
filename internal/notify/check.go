package notify

import (
	"context"
)

// Check tries the target's token, and sends no message. It returns what it found.
func Check(ctx context.Context, target Target, getenv func(string) string) (found string, err error) {
	s, err := New(target, getenv)
	if err != nil {
		return "", err
	}
	if found, err = s.service.check(ctx); err != nil {
		return "", s.failure("asking", err)
	}
	return found, nil
}
