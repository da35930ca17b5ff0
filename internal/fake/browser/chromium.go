package browser

import "os"

// ChromiumFlags run Chromium with no window and no connection of its own, and let it find no host but loopback.
func ChromiumFlags() []string {
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--hide-scrollbars",
	}
	if os.Geteuid() == 0 { // it does not start otherwise
		flags = append(flags, "--no-sandbox")
	}
	return flags
}
