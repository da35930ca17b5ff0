package host

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fake/gateway"
)

// Preview is a throw-away gateway that the host has started.
type Preview struct {
	Files   map[string]string // its folder at the start, by path
	Gateway *gateway.Server
}

// Prompt is what a model would be shown of a turn's agent.
func (p Preview) Prompt(t gateway.Turn) string {
	var prompt string
	for _, name := range []string{"AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md"} {
		prompt += p.Files[strings.TrimPrefix(t.Workspace, "~/")+"/"+name]
	}
	return prompt
}

// Previews returns all that the host has started, oldest first.
func (h *Host) Previews() []Preview {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.previews)
}

// AnswerPreviews sets how the agents of later previews answer. By default they say their prompt.
func (h *Host) AnswerPreviews(answer func(prompt string, t gateway.Turn) (string, error)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.previewAnswer = answer
}

// startPreview serves the gateway in a folder until its first socket closes, and returns its port.
func (h *Host) startPreview(dir string) (string, bool) {
	p := Preview{Files: map[string]string{}, Gateway: gateway.New(gateway.Options{
		ConfigPath: filepath.Join(dir, "openclaw.json"), SecretsPath: filepath.Join(dir, "secrets.json"),
	})}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(filepath.Join(dir, path)) // the launcher is writing some
			p.Files[path] = string(data)
		}
		return err
	})
	h.mu.Lock()
	h.previews = append(h.previews, p)
	answer, failStart := h.previewAnswer, h.faults.FailStart
	h.mu.Unlock()
	p.Gateway.Answer(func(t gateway.Turn) (string, error) {
		if answer == nil {
			return p.Prompt(t), nil
		}
		return answer(p.Prompt(t), t)
	})
	if failStart != nil && failStart(Launch{Config: []byte(p.Files["openclaw.json"])}) {
		return "Gateway failed to start", false
	}
	if err = errors.Join(err, p.Gateway.Start()); err != nil {
		return err.Error(), false
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err.Error(), false
	}
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // it ends with its listener
		if p.Gateway.ServeHTTP(w, r); r.URL.Path != "/readyz" {
			p.Gateway.Stop()
			listener.Close()
		}
	}))
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port), true
}
