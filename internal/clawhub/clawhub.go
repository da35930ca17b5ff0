// Package clawhub asks OpenClaw's registry of skills for versions. The hosts do the installing.
package clawhub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	timeout   = 30 * time.Second
	maxAnswer = 16 << 20
)

// Client reads public skills, with no credential.
type Client struct{ base string }

// New returns a client of the registry that OpenClaw would use in this environment.
func New(getenv func(string) string) Client {
	return Client{strings.TrimRight(cmp.Or(getenv("OPENCLAW_CLAWHUB_URL"), getenv("CLAWHUB_URL"), "https://clawhub.ai"), "/")}
}

var errNotFound = errors.New("ClawHub has no such skill; check its owner and name")

// Latest returns the newest version of a skill, which is named as owner/slug or as a slug alone.
func (c Client) Latest(ctx context.Context, name string) (string, error) {
	address := c.base + "/api/v1/skills/" + url.PathEscape(name)
	if owner, slug, ok := strings.Cut(name, "/"); ok {
		address = c.base + "/api/v1/skills/" + url.PathEscape(slug) + "?ownerHandle=" + url.QueryEscape(owner)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", fmt.Errorf("asking ClawHub: %w", err)
	}
	response, err := (&http.Client{Timeout: timeout}).Do(request)
	if err != nil {
		return "", fmt.Errorf("asking ClawHub: %w", err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return "", errNotFound
	case http.StatusConflict:
		return "", errors.New("ClawHub cannot tell which skill is meant; write clawhub:owner/name")
	default:
		return "", fmt.Errorf("ClawHub answered %s; try again later", response.Status)
	}
	var detail struct {
		Skill         *struct{} `json:"skill"`
		LatestVersion struct {
			Version string `json:"version"`
		} `json:"latestVersion"`
	}
	switch err := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&detail); {
	case err != nil:
		return "", fmt.Errorf("reading ClawHub's answer: %w", err)
	case detail.Skill == nil:
		return "", errNotFound
	case detail.LatestVersion.Version == "":
		return "", errors.New("ClawHub has no published version of it; copy the skill into the identity's skills/ folder")
	}
	return detail.LatestVersion.Version, nil
}
