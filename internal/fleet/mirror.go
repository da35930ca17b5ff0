package fleet

import "github.com/clawup/clawup/internal/registry"

// Mirror is where hosts download from, in place of the usual places.
type Mirror struct {
	Node       string `yaml:"node"`
	NodeSHA256 string `yaml:"nodeSha256"`
	NPM        string `yaml:"npm"`
	GH         string `yaml:"gh"`
	Go         string `yaml:"go"`
	Python     string `yaml:"python"`
	APT        string `yaml:"apt"`
	ClawHub    string `yaml:"clawhub"`
}

// Sites has each address by its key, which for a dep is the dep's name.
func (m Mirror) Sites() registry.Table[string] {
	return registry.Table[string]{"node": m.Node, "npm": m.NPM, "gh": m.GH, "go": m.Go, "python": m.Python, "apt": m.APT, "clawhub": m.ClawHub}
}

func (l *loading) checkMirror() {
	for key, site := range l.Mirror.Sites() {
		l.checkURL(site, l.At.In("mirror", key))
	}
	l.Mirror.NodeSHA256 = l.checksum(l.Mirror.NodeSHA256, l.At.In("mirror"), "nodeSha256")
}
