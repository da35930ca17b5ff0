package main_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	standin "github.com/clawup/clawup/internal/fake/computer"
)

// It is not parallel, since all desks of a process share a port.
func TestApply_ASecretInDotenvReachesTheGatewayAsTyped(t *testing.T) {
	d := newDesk(t)
	const secret = "a$HOME `id` \"é\" it's \\n\n#second line"
	d.write("clawup.yaml", strings.Replace(d.manifest, `schedule: "off"`, `envVars: {ODD: "${env:ODD}"}`, 1))
	d.write(".env", "\uFEFF"+strings.ReplaceAll("ANTHROPIC_API_KEY=sk-ant-planted\nODD='"+secret+"'\n", "\n", "\r\n"))
	d.run("key")
	d.run("apply")

	environments := ""
	for _, process := range standin.Processes(d.root) {
		environments += contentOf(fmt.Sprint("/proc/", process, "/environ"))()
	}
	assert.Contains(t, environments, "ODD="+secret+"\x00")
}
