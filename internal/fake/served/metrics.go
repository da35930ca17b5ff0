package served

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Get returns a page that must be there.
func Get(t testing.TB, client *http.Client, address string) string {
	response, err := client.Get(address)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

// Metric reads a series of the App at an address. One that has not begun is zero.
func Metric(t testing.TB, address, series string) float64 {
	_, rest, found := strings.Cut(Get(t, http.DefaultClient, address+"/metrics"), "\n"+series+" ")
	if !found {
		return 0
	}
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return value
}
