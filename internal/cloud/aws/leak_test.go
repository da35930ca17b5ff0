package aws_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud/aws"
	"github.com/clawup/clawup/internal/fake/leak"
)

func TestRefusalThatQuotesTheRequestShowsNoSessionToken(t *testing.T) {
	const token = "IQoJ/a+session+token=="
	quoting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<Response><Errors><Error><Code>SignatureDoesNotMatch</Code><Message>You sent %s</Message></Error></Errors></Response>",
			leak.Printed(r.Header.Get("X-Amz-Security-Token")))
	}))
	defer quoting.Close()
	provider, err := aws.New(t.Context(), aws.Options{
		Getenv: variables(quoting.URL, map[string]string{"AWS_SESSION_TOKEN": token, "AWS_EC2_METADATA_DISABLED": "true"}), Regions: []string{home},
	})
	require.NoError(t, err)
	_, err = provider.Observe(t.Context(), "00000000")
	require.ErrorContains(t, err, "You sent [redacted]")
	assert.Empty(t, leak.In(err.Error(), token))
}
