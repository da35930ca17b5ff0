//go:build e2e

package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Tab is one in a real Chromium. A script's exception fails its test, and so does all that a page's policy has to block.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Chromium starts the one on the PATH, with an empty profile.
func Chromium(t testing.TB) Tab {
	path, err := exec.LookPath("chromium")
	require.NoError(t, err, "run .ci/e2e-setup")
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path)}
	for _, flag := range ChromiumFlags() {
		if name, value, has := strings.Cut(flag[len("--"):], "="); has {
			options = append(options, chromedp.Flag(name, value))
		} else {
			options = append(options, chromedp.Flag(name, true))
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listener sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		cancel()
		listener.Wait()
	})
	messages := chromedp.Console(ctx)
	listener.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			assert.False(t, m.IsException() || m.Source == "security", "the browser says: %s", m)
		}
	})
	return Tab{t, ctx}
}

func (b Tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

// Open loads a page.
func (b Tab) Open(address string) { b.do(chromedp.Navigate(address)) }

// Click presses the first element that a selector finds.
func (b Tab) Click(selector string) { b.do(chromedp.Click(chromedp.CSS(selector))) }

// Type presses keys in an element.
func (b Tab) Type(selector, text string) { b.do(chromedp.SendKeys(chromedp.CSS(selector), text)) }

// Eval returns the value of an expression, as text.
func (b Tab) Eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(b.t, err)
	return value
}

// Await waits until a loaded page shows a text in an element, and returns all that this shows.
func (b Tab) Await(selector, text string) (shown string) {
	b.t.Helper()
	read := chromedp.Evaluate[string](fmt.Sprintf("document.readyState == 'complete' && document.querySelector(%q)?.innerText || ''", selector))
	for deadline := time.Now().Add(time.Minute); !strings.Contains(shown, text); time.Sleep(30 * time.Millisecond) {
		require.True(b.t, time.Now().Before(deadline), "%s never showed %q, but: %s", selector, text, shown)
		shown, _ = chromedp.Run(b.ctx, read) // it fails between two pages
	}
	return shown
}

// Screen sets the window's size, and whether its user prefers "light" or "dark".
func (b Tab) Screen(width, height int64, scheme string) {
	b.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
}

// Picture writes what the window shows to a PNG file.
func (b Tab) Picture(file string) {
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(file, picture, 0o644))
}
