package source

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/clawup/clawup/internal/secret"
)

const (
	connectTimeout = 30 * time.Second
	fetchTimeout   = 10 * time.Minute
	clonePatience  = 3 * time.Second
	fetchAttempts  = 3
	// A tip that was rewritten may be unknown to the remote, so some of its ancestors are named too.
	ancestorsNamed = 16
	maxHaves       = 256
	maxErrorLength = 1000
)

// chooser picks what to fetch from the refs that the remote lists.
type chooser func(listed map[string]plumbing.Hash) (wanted map[string]plumbing.Hash)

// fetch returns a view of the cache that has all that choose wants, and what that is.
func (r *Repo) fetch(ctx context.Context, choose chooser) (*objects, map[string]plumbing.Hash, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	user, err := r.credentials(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("getting a token for %s: %w", withoutCredentials(r.url), err)
	}
	var refused map[string]plumbing.Hash
	for attempt := 1; ; attempt++ {
		current, wanted, err := r.fetchOnce(ctx, user, choose)
		// A ref can be rewritten between the listing and the download.
		moved := errors.Is(err, errNotOffered) && !maps.Equal(wanted, refused)
		switch refused = wanted; {
		case err == nil:
			return current.objects, wanted, nil
		case ctx.Err() != nil:
			err = ctx.Err()
		case attempt < fetchAttempts && (moved || errors.Is(err, errRebuilt) || errors.Is(err, errAnsweredEarly)):
			continue
		}
		return nil, nil, redacted(fmt.Errorf("fetching %s: %w", withoutCredentials(r.url), err), user)
	}
}

func (r *Repo) credentials(ctx context.Context) (*url.Userinfo, error) {
	if r.url.Scheme == "ssh" {
		return nil, nil
	}
	if r.url.User != nil || r.token == nil {
		return r.url.User, nil
	}
	token, err := r.token(ctx)
	if err != nil || token == "" {
		return nil, err
	}
	return url.UserPassword("x-access-token", token), nil
}

func (r *Repo) fetchOnce(ctx context.Context, user *url.Userinfo, choose chooser) (*state, map[string]plumbing.Hash, error) {
	remote, err := r.connect(ctx, user)
	if err != nil {
		return nil, nil, err
	}
	defer remote.Close()
	wanted := choose(remote.listing.References)
	current, err := r.store.update(ctx, nil)
	if err == nil && len(current.packs) == 0 {
		// Fetches into an empty repo give the first some time, or each would download the whole history.
		patience, cancel := context.WithTimeout(ctx, clonePatience)
		defer cancel()
		release, late := take(patience, r.store.cloning)
		current, err = r.store.update(ctx, nil)
		if late == nil && err == nil && len(current.packs) == 0 {
			defer release()
		} else if late == nil {
			release()
		}
	}
	if err == nil && len(current.lacking(wanted)) > 0 {
		current, err = r.download(ctx, remote, current, wanted)
	}
	return current, wanted, err
}

func (r *Repo) download(ctx context.Context, remote *remote, current *state, wanted map[string]plumbing.Hash) (*state, error) {
	in, err := newIncoming(filepath.Dir(r.store.dir))
	if err != nil {
		return nil, err
	}
	defer in.discard()
	haves := current.haves(wanted)
	err = remote.download(ctx, current.lacking(wanted), haves, r.opts.MaxDownload, func(pack io.Reader) error {
		return in.receive(ctx, pack, maxInflation*r.opts.MaxDownload, r.store.recent)
	})
	if err != nil {
		return nil, err
	}
	defer prune(filepath.Dir(r.store.dir)) // only a download makes the cache grow
	return r.store.install(ctx, in, wanted, haves)
}

// haves lists the cached commits that are most likely to be in the history of what is wanted.
func (s *state) haves(wanted map[string]plumbing.Hash) (ids []plumbing.Hash) {
	add := func(id plumbing.Hash, ancestors int) {
		// What cannot be read is left out, which only makes the download larger.
		for id, err := s.peel(id); err == nil && len(ids) < maxHaves; ancestors-- {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
			c, err := s.commit(id)
			if err != nil || ancestors == 0 || len(c.parents) == 0 {
				return
			}
			id = c.parents[0]
		}
	}
	for _, t := range s.tips {
		add(t.id, 0)
	}
	for ref, id := range wanted {
		add(id, 0)
		name := tipName(ref)
		if i := slices.IndexFunc(s.tips, func(t tip) bool { return t.ref == name }); i >= 0 && !s.has(id) {
			add(s.tips[i].id, ancestorsNamed)
		}
	}
	return ids
}

// redactedError matches what its cause matches, and cannot be unwrapped to that one's text.
type redactedError struct {
	text string
	is   func(target error) bool
}

func (e *redactedError) Error() string        { return e.text }
func (e *redactedError) Is(target error) bool { return e.is(target) }

// redacted masks credentials that a server has echoed.
func redacted(err error, user *url.Userinfo) error {
	var secrets []string
	if password, _ := user.Password(); user != nil {
		secrets = []string{password, user.Username(), base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))}
		if password != "" && password != "x-oauth-basic" { // otherwise the user's name is the token
			secrets = slices.Delete(secrets, 1, 2)
		}
	}
	text := printable(secret.NewRedactor(secrets...).Redact(err.Error()))
	if len(text) > maxErrorLength {
		text = strings.ToValidUTF8(text[:maxErrorLength], "") + "..."
	}
	return &redactedError{text, func(target error) bool { return errors.Is(err, target) }}
}

// printable keeps a server's words from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.TrimSpace(text))
}
