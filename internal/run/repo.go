package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// Repo is a Git repo over HTTP. Only the controller talks to it: packs travel to and from the host over SSH.
type Repo struct {
	URL string
	// Token is asked before each request, so a long run outlasts a token. It may be nil.
	Token func(ctx context.Context) (string, error)
}

func (r Repo) check() error {
	u, err := url.Parse(r.URL)
	if r.URL != "" && (err != nil || u.Scheme != "https" && u.Scheme != "http" || u.User != nil) {
		return errors.New("a run's repo needs an HTTP address with no password in it")
	}
	return nil
}

func (r Repo) post(ctx context.Context, service string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(r.URL, "/")+"/"+service, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-"+service+"-request")
	request.Header.Set("Accept", "application/x-"+service+"-result")
	request.Header.Set("User-Agent", "git/clawup")
	if service == "git-upload-pack" {
		request.Header.Set("Git-Protocol", "version=2")
	}
	if r.Token != nil {
		token, err := r.Token(ctx)
		if err != nil {
			return nil, fmt.Errorf("getting a token: %w", err)
		}
		request.SetBasicAuth("x-access-token", token)
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }} // the token is for this repo
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		if service == "git-receive-pack" && response.StatusCode == http.StatusForbidden {
			return nil, &RefusedError{"clawup may not push to the repo: give it write access to its contents"}
		}
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	return response.Body, nil
}

// command is a request in version 2 of Git's protocol, which needs no list of refs first.
func (r Repo) command(ctx context.Context, name string, args ...string) (io.ReadCloser, error) {
	var body bytes.Buffer
	lines := pktline.NewEncoder(&body)
	err := lines.EncodeString("command=" + name + "\n")
	body.WriteString("0001")
	for _, arg := range args {
		err = errors.Join(err, lines.EncodeString(arg+"\n"))
	}
	if err = errors.Join(err, lines.Flush()); err != nil {
		return nil, err
	}
	return r.post(ctx, "git-upload-pack", &body)
}

// fetch returns a pack with what the commits need beyond haves, in one request.
func (r Repo) fetch(ctx context.Context, commits, haves []string) (_ io.ReadCloser, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("fetching %.7s from %s: %w", commits[0], r.URL, err)
		}
	}()
	args := []string{"thin-pack", "ofs-delta", "no-progress"}
	for _, commit := range slices.Compact(commits) {
		args = append(args, "want "+commit)
	}
	for _, commit := range slices.Compact(slices.Sorted(slices.Values(haves))) {
		args = append(args, "have "+commit)
	}
	body, err := r.command(ctx, "fetch", append(args, "done")...)
	if err != nil {
		return nil, err
	}
	if lines := pktline.NewScanner(body); !lines.Scan() || strings.TrimSpace(string(lines.Bytes())) != "packfile" {
		body.Close()
		return nil, cmp.Or(lines.Err(), fmt.Errorf("the server answered %.200q", lines.Bytes()))
	}
	return struct {
		io.Reader
		io.Closer
	}{sideband.NewDemuxer(sideband.Sideband64k, body), body}, nil
}

// tip returns where a branch is, or nothing if it is missing. It refuses the default branch, by the server's own word.
func (r Repo) tip(ctx context.Context, branch string) (tip string, err error) {
	ref := plumbing.NewBranchReferenceName(branch)
	if ref.Validate() != nil || strings.HasPrefix(branch, "refs/") || branch == "HEAD" {
		return "", &RefusedError{fmt.Sprintf("%q cannot be the name of a branch", branch)}
	}
	body, err := r.command(ctx, "ls-refs", "symrefs", "ref-prefix HEAD", "ref-prefix "+ref.String())
	if err != nil {
		return "", fmt.Errorf("reading the branches of %s: %w", r.URL, err)
	}
	defer body.Close()
	var defaultRef string
	lines := pktline.NewScanner(body)
	for lines.Scan() {
		switch words := strings.Split(strings.TrimSuffix(string(lines.Bytes()), "\n"), " "); {
		case len(words) > 2 && words[1] == "HEAD":
			defaultRef = strings.TrimPrefix(words[2], "symref-target:")
		case len(words) > 1 && words[1] == ref.String():
			tip = words[0]
		}
	}
	switch {
	case lines.Err() != nil:
		return "", fmt.Errorf("reading the branches of %s: %w", r.URL, lines.Err())
	case defaultRef == "":
		return "", &RefusedError{"the repo does not say which is its default branch, so clawup pushes to none"}
	case strings.EqualFold(defaultRef, ref.String()):
		return "", &RefusedError{"an agent may not push to the default branch"}
	}
	return tip, nil
}

// push has the server move the branch only if it is still at old, which is empty for a new one.
func (r Repo) push(ctx context.Context, branch, old, commit string, pack []byte) error {
	request := packp.NewReferenceUpdateRequest()
	request.Commands = []*packp.Command{{Name: plumbing.NewBranchReferenceName(branch), Old: plumbing.NewHash(old), New: plumbing.NewHash(commit)}}
	request.Packfile = io.NopCloser(bytes.NewReader(pack))
	var body bytes.Buffer
	if err := errors.Join(request.Capabilities.Set(capability.ReportStatus), request.Encode(&body)); err != nil {
		return err
	}
	reply, err := r.post(ctx, "git-receive-pack", &body)
	if err != nil {
		return fmt.Errorf("pushing to %s: %w", r.URL, err)
	}
	defer reply.Close()
	report := packp.NewReportStatus()
	if err := report.Decode(reply); err != nil {
		return fmt.Errorf("reading the reply to a push to %s: %w", r.URL, err)
	}
	if err := report.Error(); err != nil {
		return &RefusedError{"the server declined the push: " + err.Error()}
	} else if len(report.CommandStatuses) == 0 {
		return fmt.Errorf("%s did not confirm the push", r.URL)
	}
	return nil
}
