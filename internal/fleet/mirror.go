package fleet

// Mirror is where hosts download from, in place of the usual places.
type Mirror struct {
	Node       string `yaml:"node"`
	NodeSHA256 string `yaml:"nodeSha256"`
	NPM        string `yaml:"npm"`
}

func (l *loading) checkMirror() {
	l.checkURL(l.Mirror.Node, l.At.In("mirror", "node"))
	l.checkURL(l.Mirror.NPM, l.At.In("mirror", "npm"))
	if l.Mirror.NodeSHA256 = lower(l.Mirror.NodeSHA256); l.Mirror.NodeSHA256 != "" && !sha256Shape.MatchString(l.Mirror.NodeSHA256) {
		l.errorf(l.At.In("mirror", "nodeSha256"), "nodeSha256 must be 64 hexadecimal digits, as sha256sum prints them")
	}
}
