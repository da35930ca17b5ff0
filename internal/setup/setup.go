// Package setup registers the GitHub App through GitHub's manifest flow, and keeps its credentials.
package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/clawup/clawup/internal/dashboard"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/server"
)

// Options describe the App to make.
type Options struct {
	GitHub github.Endpoints
	Repos  []string // the fleet repos, at least one
	URL    string   // at which GitHub will reach the App

	// The rest is optional.
	Name string
	Dir  string
	Port int
}

// Result is an App that exists and whose credentials are on disk.
type Result struct {
	github.Registration
	Dir     string
	Webhook string
	Notes   []string // of what did not go as asked
}

// Flow is one registration, waiting for a browser.
type Flow struct {
	Options
	owner    github.Account
	server   github.Version
	webhook  string
	folder   folder
	listener net.Listener
	// state is in the first page's address and in GitHub's redirect, and so keeps out other users of this machine and other sites.
	state string

	turn   sync.Mutex // held while a code is redeemed
	done   chan struct{}
	result Result
	err    error
}

// Start checks all that could go wrong later, and listens on loopback. Call Wait next.
func Start(ctx context.Context, o Options) (_ *Flow, err error) {
	f := &Flow{Options: o, state: rand.Text(), done: make(chan struct{})}
	owner, err := ownerOf(o.Repos)
	if err != nil {
		return nil, err
	}
	usual := "clawup-" + owner
	if f.Name = cmp.Or(strings.TrimSpace(o.Name), usual[:min(len(usual), github.MaxAppName)]); utf8.RuneCountInString(f.Name) > github.MaxAppName {
		return nil, fmt.Errorf("--name may have at most %d characters", github.MaxAppName)
	}
	if f.webhook, err = webhookURL(o.URL, o.GitHub); err != nil {
		return nil, err
	}
	if f.folder, err = prepareFolder(o.Dir); err != nil {
		return nil, err
	}
	// This also proves that the code can be redeemed from here, which the browser's reaching GitHub does not.
	if f.owner, f.server, err = o.GitHub.LookUp(ctx, owner); err != nil {
		return nil, err
	}
	if f.listener, err = net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(o.Port))); err != nil {
		return nil, fmt.Errorf("%w: choose another --port", err)
	}
	return f, nil
}

func ownerOf(repos []string) (string, error) {
	first, _, _ := strings.Cut(repos[0], "/")
	for _, repo := range repos {
		owner, _, _ := strings.Cut(repo, "/")
		switch {
		case !github.IsRepoName(repo) || strings.HasSuffix(repo, ".git"):
			return "", errors.New("--repo is not a repo's name: write it as owner/name, with no URL or .git")
		case !strings.EqualFold(owner, first):
			return "", fmt.Errorf("a private App serves one account: make one for %s and another for %s", first, owner)
		}
	}
	return first, nil
}

// root is the App's public address.
func (f *Flow) root() string {
	root, _ := dashboard.Root(strings.TrimSuffix(f.webhook, server.HookPath)) // webhookURL has checked it
	return root
}

// Address is where the flow listens, as host:port.
func (f *Flow) Address() string { return f.listener.Addr().String() }

// Page is the address to open in a browser.
func (f *Flow) Page() string { return "http://" + f.Address() + "/?state=" + f.state }

// Wait serves the browser until the credentials are saved. If ctx ends while they are on their way, it still waits for them.
func (f *Flow) Wait(ctx context.Context) (Result, error) {
	web := &http.Server{Handler: f.pages(), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(f.listener) }()
	var err error
	select {
	case <-f.done:
	case err = <-failed:
	case <-ctx.Done():
		err = ctx.Err()
	}
	f.turn.Lock()
	f.finish(Result{}, err)
	f.turn.Unlock()
	// The browser is owed its redirect, but not a wait for the idle connections that it opens ahead.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if web.Shutdown(closing) != nil {
		web.Close()
	}
	return f.result, f.err
}

func (f *Flow) finished() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

func (f *Flow) finish(result Result, err error) {
	if !f.finished() {
		f.result, f.err = result, err
		close(f.done)
	}
}

// redeem can be called again after GitHub has failed, for as long as the code lasts.
func (f *Flow) redeem(ctx context.Context, code string) (Result, error) {
	f.turn.Lock()
	defer f.turn.Unlock()
	if !f.finished() {
		app, err := f.GitHub.Redeem(context.WithoutCancel(ctx), code)
		if err != nil {
			return Result{}, fmt.Errorf("%w. Reload this page to try again", err)
		}
		f.finish(f.keep(app))
	}
	return f.result, f.err
}

func (f *Flow) keep(app github.Created) (Result, error) {
	r := Result{Registration: app.Registration, Dir: f.folder.dir, Webhook: f.webhook}
	settings := f.GitHub.AppsPage(app.Owner) + "/" + app.Slug
	if err := f.folder.save(app, f.GitHub, f.Repos, f.root()); err != nil {
		var again error
		if r.Dir, again = f.folder.rescue(app, f.GitHub, f.Repos, f.root()); again != nil {
			return r, fmt.Errorf("GitHub made App %d, and its credentials could not be saved (%w): generate a new key and webhook secret at %s", app.ID, err, settings)
		}
		r.Notes = append(r.Notes, fmt.Sprintf("The credentials are in a spare folder, which may not outlast a restart, because: %v. "+
			"Move them, and correct the paths in %s.", err, EnvFile))
	}
	if !strings.EqualFold(app.Owner.Login, f.owner.Login) {
		r.Notes = append(r.Notes, fmt.Sprintf("The App belongs to %s, and only its owner can install it. Transfer it to %s at %s/advanced",
			app.Owner.Login, f.owner.Login, settings))
	}
	return r, nil
}
