package hetzner_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud/cloudtest"
	"github.com/clawup/clawup/internal/cloud/hetzner"
	fake "github.com/clawup/clawup/internal/fake/hetzner"
)

func onLoopback(t *testing.T, opts fake.Options, transport http.RoundTripper) project {
	standIn := fake.New(opts)
	server := httptest.NewServer(standIn)
	t.Cleanup(server.Close)
	t.Cleanup(standIn.Close)
	return newProject(t, standIn, hetzner.Options{Token: token, Endpoint: server.URL + "/v1", Transport: transport})
}

func TestContract(t *testing.T) {
	cloudtest.Run(t, func(t *testing.T) cloudtest.Subject { return onLoopback(t, fake.Options{Token: token}, nil).Subject })
}

func TestTraffic_MatchesTheAPIDescription(t *testing.T) {
	shared := os.Getenv("CLAWUP_TEST_SHARED")
	if shared == "" {
		t.Skip("CLAWUP_TEST_SHARED is not set, so there is no specs/hcloud-openapi.json to check against")
	}
	spec, err := openapi3.NewLoader().LoadFromFile(filepath.Join(shared, "specs", "hcloud-openapi.json"))
	require.NoError(t, err)
	// Where the description and the SDK differ, the SDK is right: servers have no datacenter, and ids may be numbers.
	server := spec.Components.Schemas["server"].Value
	server.Required = slices.DeleteFunc(server.Required, func(name string) bool { return name == "datacenter" })
	create := spec.Components.Schemas["create_server_request"].Value.Properties
	create["image"].Value, create["ssh_keys"].Value.Items.Value = openapi3.NewInt64Schema(), openapi3.NewInt64Schema()

	// It writes ranges of statuses as 4xx, where OpenAPI has 4XX.
	for _, item := range spec.Paths.Map() {
		for _, operation := range item.Operations() {
			operation.Responses.Set("4XX", operation.Responses.Value("4xx"))
		}
	}

	checker := &specChecker{t: t, spec: spec}
	cloudtest.Run(t, func(t *testing.T) cloudtest.Subject { return onLoopback(t, fake.Options{}, checker).Subject })
	p := onLoopback(t, fake.Options{}, checker)
	p.standIn.Inject(fake.Fault{Route: "POST /servers", Code: "rate_limit_exceeded"})
	undoConsoleChanges(t, p)
	for _, route := range []string{"POST /servers", "POST /volumes/{id}/actions/attach", "POST /firewalls/{id}/actions/set_rules", "GET /actions"} {
		_, seen := checker.seen.Load(route)
		assert.True(t, seen, route)
	}
}

// specChecker holds each request and response to the API description.
type specChecker struct {
	t    *testing.T
	spec *openapi3.T
	seen sync.Map
}

var idInPath = regexp.MustCompile(`/\d+`)

func (c *specChecker) RoundTrip(req *http.Request) (*http.Response, error) {
	template := idInPath.ReplaceAllString(strings.TrimPrefix(req.URL.Path, "/v1"), "/{id}")
	route := req.Method + " " + template
	item := c.spec.Paths.Value(template)
	if item == nil || item.GetOperation(req.Method) == nil {
		c.t.Errorf("%s is not in the API", route)
		return nil, http.ErrNotSupported
	}
	operation := item.GetOperation(req.Method)
	if strings.HasPrefix(req.UserAgent(), "clawup") { // the console's client sends some that are ignored
		c.seen.Store(route, true)
		for name := range req.URL.Query() {
			assert.NotNil(c.t, operation.Parameters.GetByInAndName("query", name), "%s takes no parameter %s", route, name)
		}
	}
	input := &openapi3filter.RequestValidationInput{
		Request: req.Clone(req.Context()), PathParams: map[string]string{"id": path.Base(idInPath.FindString(req.URL.Path))},
		Route:   &routers.Route{Spec: c.spec, Path: template, PathItem: item, Method: req.Method, Operation: operation},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
	}
	assert.NoError(c.t, openapi3filter.ValidateRequest(req.Context(), input), route)

	resp, err := http.DefaultTransport.RoundTrip(input.Request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(resp.Body)
	resp.Body.Close()
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	output := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: resp.StatusCode, Header: resp.Header, Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}
	assert.NoError(c.t, openapi3filter.ValidateResponse(req.Context(), output.SetBodyBytes(body)), route)
	return resp, nil
}
