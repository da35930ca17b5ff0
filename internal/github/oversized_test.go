package github_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/heap"
	"github.com/clawup/clawup/internal/github"
)

func TestOversizedWebhookIsRefusedUnreadOrAtTheLimit(t *testing.T) {
	payload := make([]byte, 2*github.MaxPayload)
	for name, c := range map[string]struct {
		body io.Reader
		most int // MiB
	}{
		"with a length": {bytes.NewReader(payload), 1},
		"in chunks":     {io.MultiReader(bytes.NewReader(payload)), 70},
	} {
		r := httptest.NewRequest(http.MethodPost, "/", c.body)
		r.Header.Set("X-Hub-Signature-256", "sha256=00")
		var err error
		assert.Less(t, heap.MiB(func() { _, err = github.Verify(r, "secret") }), c.most, name)
		assert.ErrorIs(t, err, github.ErrTooLarge, name)
	}
}
