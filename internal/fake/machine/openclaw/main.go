//go:build e2e && linux

// Openclaw stands in for the command of that name on a booted host, where real gateways would be too heavy.
package main

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/release"
)

func main() {
	if err := run(strings.Join(os.Args[1:], " "), os.Getenv("OPENCLAW_CONFIG_PATH")); err != nil {
		log.Fatal(err)
	}
}

func run(command, configPath string) error {
	switch command {
	case "config validate --json":
		config, err := os.ReadFile(configPath)
		return errors.Join(err, gateway.Validate(config))
	case "gateway run":
		server := gateway.New(gateway.Options{ConfigPath: configPath, SecretsPath: filepath.Join(os.Getenv("OPENCLAW_STATE_DIR"), "secrets.json")})
		if err := server.Start(); err != nil {
			return err
		}
		return http.ListenAndServe(fmt.Sprint("127.0.0.1:", release.GatewayPort), server)
	}
	return fmt.Errorf("the stand-in has no command %q", command)
}
