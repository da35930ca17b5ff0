//go:build e2e

package dashboard

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/browser"
)

// With CLAWUP_TEST_PICTURES set to a folder, this also leaves a picture of each page there, light and dark.
func TestPagesFitEveryScreen(t *testing.T) {
	tab, pictures := browser.Chromium(t), os.Getenv("CLAWUP_TEST_PICTURES")
	for _, agents := range []int{3, 200} {
		r := newRig(t, folder(t))
		pages := map[string]string{"fleet": home, "deployment": r.fill(agents)}
		if agents == 3 {
			pages["agent"], pages["deployments"], pages["plan"], pages["link"] = home+"/agents/agent-0000", home+"/deployments", home+"/plans/"+commit, Path+"/link"
		}
		web := httptest.NewServer(r)
		defer web.Close()
		tab.Open(Link(web.URL, r.LinkKey, repo, time.Now()))
		tab.Click("form.door button")
		tab.Await("h1", "Agents")
		for name, path := range pages {
			tab.Open(web.URL + path)
			for _, width := range []int64{1280, 1024, 768, 360} {
				tab.Screen(width, 1200, "light")
				const spilling = "[...document.querySelectorAll('html, .card')].filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText.slice(0, 40))"
				assert.Empty(t, tab.Eval(spilling), "%s of %d agents at %d pixels", name, agents, width)
				for _, scheme := range []string{"light", "dark"} {
					if pictures != "" {
						tab.Screen(width, 1200, scheme)
						tab.Picture(filepath.Join(pictures, fmt.Sprintf("%s-%d-%d-%s.png", name, agents, width, scheme)))
					}
				}
			}
		}
	}
}
