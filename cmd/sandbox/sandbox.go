package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/dashboard"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/server"
)

// sandbox is the App, wired to stand-ins.
type sandbox struct {
	cloud *fakehost.Cloud
	hub   *fakegithub.Server
	repo  *fakegithub.Repo
	shop  shop.Repo // a work repo
	key   *secret.Key
	url   string // of the App

	stopped chan struct{} // closed once the App has
}

// withSandbox starts the stand-ins and the App, calls use, and then removes all of it.
func withSandbox(ctx context.Context, use func(context.Context, *sandbox) error) error {
	dir, err := os.MkdirTemp("", "clawup-sandbox-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	s := &sandbox{stopped: make(chan struct{})}
	if s.key, err = secret.GenerateKey(); err != nil {
		return err
	}
	if s.cloud, err = fakehost.New(filepath.Join(dir, "cloud")); err != nil {
		return err
	}
	defer s.cloud.Close()
	hub, err := fakegithub.Start()
	if err != nil {
		return err
	}
	defer hub.Close()
	s.hub, s.shop = hub, shop.NewRepo(hub, "example/shop")
	s.repo = hub.NewRepo("example/fleet", fakegithub.RepoOptions{Private: true})
	s.repo.Commit("main", "Start", fakegithub.Files{"README.md": fakegithub.Text("# Agents\n")})

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.url = "http://" + listener.Addr().String()
	hub.SendWebhooksTo(s.url + server.HookPath)
	hub.AllowCallback(s.url + dashboard.CallbackPath)
	hub.LogIn(fakegithub.Maintainer)
	ctx, stop := context.WithCancel(ctx)
	level := new(slog.LevelVar)
	level.Set(slog.LevelWarn)
	served := make(chan error, 1)
	go func() {
		defer close(s.stopped)
		defer stop()
		served <- server.Run(ctx, server.Config{
			AppID: hub.AppID, PrivateKey: hub.PrivateKey(), WebhookSecret: hub.WebhookSecret,
			Repos: []string{s.repo.FullName}, GitHub: github.Endpoints{API: hub.URL, Server: hub.URL},
			DataDir: filepath.Join(dir, "data"), Listener: listener, Grace: time.Second,
			URL: s.url, ClientID: fakegithub.ClientID, ClientSecret: hub.ClientSecret,
			Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})),
			Controller: controller.Config{
				Key: s.key, HetznerToken: s.cloud.Token, HetznerEndpoint: s.cloud.URL, GitHubAPI: hub.URL, Dial: s.cloud.Dial,
			},
		})
	}()
	err = use(ctx, s)
	level.Set(slog.LevelError) // the review that the dashboard shows is cut short on purpose
	stop()
	return errors.Join(err, <-served)
}
