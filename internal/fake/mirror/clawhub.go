package mirror

import (
	"archive/zip"
	"fmt"
	"net/http"
)

// The one skill that the mirror's ClawHub has. It needs git and claude.
const (
	Skill            = "clawhub:@acme/tides@1.2.0"
	SkillDescription = "Looks up the tides of a harbour."
)

// clawHub answers the calls that OpenClaw makes to install one version of a skill.
func clawHub() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/skills/tides", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"skill": {"slug": "tides"}, "owner": {"handle": "acme"}, "latestVersion": {"version": "1.2.0"}}`)
	})
	mux.HandleFunc("POST /api/v1/skills/-/security-verdicts", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"items": [{"ok": true, "decision": "pass", "reasons": [], "slug": "tides", "version": "1.2.0", "publisherHandle": "acme",
			"requestedSlug": "tides", "requestedVersion": "1.2.0", "requestedOwnerHandle": "acme",
			"security": {"status": "clean", "passed": true}, "overview": "Clean.", "securityAuditUrl": "http://%s/audit"}]}`, r.Host)
	})
	mux.HandleFunc("GET /api/v1/download", func(w http.ResponseWriter, _ *http.Request) {
		archive := zip.NewWriter(w)
		defer archive.Close()
		if file, err := archive.Create("SKILL.md"); err == nil {
			fmt.Fprintf(file, "---\nname: tides\ndescription: %s\nmetadata: {openclaw: {requires: {bins: [git, claude]}}}\n---\nAsk the harbour.\n", SkillDescription)
		}
	})
	return mux
}
