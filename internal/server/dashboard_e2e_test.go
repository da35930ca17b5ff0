//go:build e2e && linux

package server_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/dashboard"
	"github.com/clawup/clawup/internal/fake/browser"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	fakepostgres "github.com/clawup/clawup/internal/fake/postgres"
	"github.com/clawup/clawup/internal/flow/gitops"
)

func TestDashboardInChromium(t *testing.T) {
	t.Parallel()
	const name, line = `<img src=x onerror=alert(1)>`, `</pre><script>window.ran = 1</script>`
	files := fleetOf("eng", "pm")
	files["clawup.yaml"] = fake.Text(strings.Replace(manifest("eng", "pm"), "./eng\n", "./eng\n    displayName: \""+name+"\"\n", 1))
	a := newApp(t, private, files).withCloud()
	a.config.DatabaseURL = fakepostgres.Start(t).NewDatabase(t)
	a.repo.Grant("reader", fake.Read)

	// The first apply is held at one host. The browser is at a replica that starts later, and so cannot be the one that applies.
	held, proceed := make(chan struct{}), make(chan struct{})
	arrive, release := sync.OnceFunc(func() { close(held) }), sync.OnceFunc(func() { close(proceed) })
	defer release()
	a.host("eng").SetFaults(fakehost.Faults{Journal: line, RejectConfig: func([]byte) error {
		arrive()
		<-proceed
		return nil
	}})
	require.NoError(t, a.start().github.Deliver(a.github.Deliveries()...))
	tab := browser.Chromium(t)
	a.await(held)
	b := a.replica().startOpen()

	signIn := func(login string) {
		a.github.LogIn(login)
		tab.Open(b.url + fleetPage + "/deployments")
		tab.Click("a.main")
	}
	signIn("reader")
	assert.NotContains(t, tab.Await("main", "No access"), "Deploying")
	signIn(fake.Maintainer)
	tab.Await("#deployments", "Deploying")
	assert.Empty(t, tab.Eval("document.cookie"))

	tab.Open(tab.Eval("document.querySelector('a.strip').href"))
	tab.Await("#hosts", "Under way")
	tab.Eval("window.samePage = true")
	release()
	assert.Contains(t, tab.Await("#progress", "Deployed"), "2 hosts created")
	assert.Equal(t, "true", tab.Eval("window.samePage"))
	a.waitCheck(a.repo.Tip("main"), gitops.ApplyCheck)

	tab.Click("nav a")
	assert.Contains(t, tab.Await("#agents", name), "pm")
	tab.Type("input[name=q]", "nobody")
	tab.Await("#agents", "No agent matches")
	tab.Open(b.url + fleetPage + "/agents/eng")
	tab.Await("#who", name)
	tab.Await("#log", line)
	assert.Equal(t, "0", tab.Eval("document.querySelectorAll('main img, main script').length"))

	tab.Click("header button")
	tab.Await("h1", "Sign in")
	link := dashboard.Link("", a.key, "acme/fleet", time.Now())
	assert.Contains(t, b.get(link), "Continue", "as a previewer would fetch it")
	for _, at := range [][2]string{{b.url, "Agents"}, {a.url, "does not work"}} {
		tab.Open(at[0] + link)
		tab.Click("form.door button")
		tab.Await("h1", at[1])
	}
}
