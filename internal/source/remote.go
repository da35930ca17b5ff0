package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
)

// errNotOffered means that the remote will not send a commit, which it may have had a moment ago.
var errNotOffered = fmt.Errorf("%w: the remote does not offer the commit", ErrUnknownRevision)

// remote is one conversation with a server: a listing, then at most one download.
type remote struct {
	transport.UploadPackSession
	listing *packp.AdvRefs
	refusal error // why the HTTP client gave up; go-git passes on only the text
}

// connect lists the remote's refs.
func (r *Repo) connect(ctx context.Context, user *url.Userinfo) (_ *remote, err error) {
	c := &remote{}
	if r.url.Scheme == "ssh" {
		c.UploadPackSession, err = dialSSH(ctx, r.url)
	} else {
		c.UploadPackSession, err = r.dialHTTP(user, &c.refusal)
	}
	if err != nil {
		return nil, err
	}
	switch c.listing, err = c.AdvertisedReferencesContext(ctx); {
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		c.listing, err = packp.NewAdvRefs(), nil
	case err == nil && len(c.listing.Shallows) > 0:
		err = errors.New("the remote is a shallow clone")
	}
	if err != nil {
		c.Close()
		return nil, c.explain(err)
	}
	if c.listing.Head != nil {
		c.listing.References["HEAD"] = *c.listing.Head
	}
	return c, nil
}

// download hands to receive a pack of what wants have beyond haves.
func (c *remote) download(ctx context.Context, wants, haves []plumbing.Hash, limit int64, receive func(io.Reader) error) error {
	if len(c.listing.References) == 0 {
		return errNotOffered
	}
	request := packp.NewUploadPackRequestFromCapabilities(c.listing.Capabilities)
	request.Wants, request.Haves = wants, haves
	response, err := c.UploadPack(ctx, request)
	if err != nil {
		return c.explain(err)
	}
	defer response.Close()
	data := io.Reader(response)
	if request.Capabilities.Supports(capability.Sideband64k) || request.Capabilities.Supports(capability.Sideband) {
		data = sideband.NewDemuxer(sideband.Sideband64k, response)
	}
	if err := receive(&reply{io.NopCloser(data), limit, limit, &c.refusal}); err != nil {
		return c.explain(fmt.Errorf("unpacking the download: %w", err))
	}
	return nil
}

// Over SSH, go-git drops a whole answer if the server has hung up before the client has closed its side.
var errAnsweredEarly = errors.New("the remote hung up before the request was closed")

func sentOver(limit int64) error {
	return fmt.Errorf("%w: the remote sent over %d bytes", ErrTooLarge, limit)
}

func (c *remote) explain(err error) error {
	said, hungUp := strings.CutPrefix(err.Error(), "unknown error: ") // what a server wrote to stderr in place of a listing
	switch {
	case c.refusal != nil:
		return c.refusal
	case strings.Contains(said, "not our ref"):
		return errNotOffered
	case said == "closing input: EOF":
		return errAnsweredEarly
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return ErrDenied
	case hungUp:
		return fmt.Errorf("%w (the remote says %q)", ErrDenied, said)
	}
	return err
}

func dialSSH(ctx context.Context, u *url.URL) (transport.UploadPackSession, error) {
	auth, err := gitssh.NewSSHAgentAuth(cmp.Or(u.User.Username(), gitssh.DefaultSSHConfig.Get(u.Hostname(), "User"), "git"))
	if err != nil {
		return nil, fmt.Errorf("an SSH URL needs an SSH agent at SSH_AUTH_SOCK; start one, or use an https URL: %w", err)
	}
	port, _ := strconv.Atoi(u.Port()) // none means the default
	endpoint := &transport.Endpoint{Protocol: "ssh", Host: u.Hostname(), Port: port, Path: u.Path}
	if strings.HasPrefix(u.Path, "/~") {
		endpoint.Path = u.Path[1:]
	}
	// go-git connects without a context.
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	connected, failed := make(chan transport.UploadPackSession), make(chan error, 1)
	go func() {
		session, err := gitssh.DefaultClient.NewUploadPackSession(endpoint, auth)
		if err != nil {
			failed <- err
			return
		}
		select {
		case connected <- session:
		case <-ctx.Done():
			session.Close()
		}
	}()
	select {
	case session := <-connected:
		return session, nil
	case err := <-failed:
		return nil, fmt.Errorf("%w; the host must be in known_hosts, and your key in the SSH agent", err)
	case <-ctx.Done():
		return nil, fmt.Errorf("connecting: %w", ctx.Err())
	}
}
