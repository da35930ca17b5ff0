package host

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/release"
)

// unit is the gateway as systemd sees it.
type unit struct {
	sync.Mutex
	active   bool
	failure  error // of the last start
	since    time.Time
	launches []Launch
}

// Launches returns every start of the gateway so far, failed ones too.
func (h *Host) Launches() []Launch {
	h.unit.Lock()
	defer h.unit.Unlock()
	return slices.Clone(h.unit.launches)
}

// Downloads returns each archive, plugin and ClawHub skill that the host has fetched so far.
func (h *Host) Downloads() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.downloads)
}

// Shell runs a command as OpenClaw does for an agent: in the gateway's environment, with the release's programs first.
func (h *Host) Shell(command string) (string, error) {
	launches := h.Launches()
	args := []string{"-c", `exec env "$@"`, "shell"}
	for name, value := range launches[len(launches)-1].Env {
		args = append(args, name+"="+value)
	}
	output, err := h.bash(append(args, "bash", "-c", "PATH=~/"+release.ToolsDir+"/bin:$PATH; "+command)...)
	return string(output), err
}

// Crash ends the gateway in a way from which systemd does not restart it.
func (h *Host) Crash() {
	h.stop()
	h.unit.Lock()
	defer h.unit.Unlock()
	h.unit.failure = errors.New("crashed")
}

// start runs the unit's real launcher, whose stand-in for OpenClaw prints its version and environment.
func (h *Host) start() {
	u := &h.unit
	u.Lock()
	defer u.Unlock()
	config, err := os.ReadFile(h.Path(configPath))
	if u.active || err != nil {
		return
	}
	var output []byte
	if output, u.failure = h.bash(h.Path("/usr/local/lib/clawup/gateway.sh")); u.failure != nil {
		return
	}
	fields := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00")
	launch := Launch{Version: fields[0], Config: config, Env: map[string]string{}}
	for _, variable := range fields[1:] {
		name, value, _ := strings.Cut(variable, "=")
		launch.Env[name] = value
	}
	u.launches = append(u.launches, launch)
	u.active, u.since = true, time.Now()

	faults, count := h.currentFaults(), len(u.launches)
	finish := func() {
		if !u.active || len(u.launches) != count {
			return
		}
		u.failure = errors.New("Gateway failed to start") //nolint:staticcheck // it is a line of the gateway's log
		if faults.FailStart == nil || !faults.FailStart(launch) {
			u.failure = h.Gateway.Start()
		}
		if u.failure != nil {
			h.stopLocked()
		}
	}
	if faults.StartDelay == 0 {
		finish()
		return
	}
	time.AfterFunc(faults.StartDelay, func() {
		u.Lock()
		defer u.Unlock()
		finish()
	})
}

func (h *Host) stop() {
	h.unit.Lock()
	defer h.unit.Unlock()
	h.stopLocked()
}

func (h *Host) stopLocked() {
	if h.unit.active {
		h.unit.active = false
		h.Gateway.Stop()
		os.Remove(h.Path(homePath + release.SecretsFile)) // as the unit's ExecStopPost does
	}
}

// answer serves one `ask` of standins.sh.
func (c *Cloud) answer(conn net.Conn) {
	line, _ := bufio.NewReader(conn).ReadString('\n')
	words := strings.Fields(line)
	for _, h := range c.all() {
		if len(words) > 1 && words[0] == h.token {
			status := 1
			output, ok := h.answer(words[1], words[2:])
			if ok {
				status = 0
			}
			fmt.Fprintf(conn, "%d\n%s\n", status, output)
		}
	}
}

func (h *Host) answer(command string, args []string) (output string, ok bool) {
	faults := h.currentFaults()
	switch command {
	case "systemctl":
		return h.systemctl(args), true
	case "preview":
		return h.startPreview(strings.Join(args, " "))
	case "spawn":
		go h.bash(strings.Join(args, " ")) //nolint:errcheck // the script reports through its own files
		return "", true
	case "journalctl", "ps":
		h.unit.Lock()
		defer h.unit.Unlock()
		if command == "ps" {
			return fmt.Sprint(int(time.Since(h.unit.since).Seconds())), true
		}
		return cmp.Or(faults.Journal, fmt.Sprint(h.unit.failure)), true
	case "download", "plugin":
		h.mu.Lock()
		defer h.mu.Unlock()
		h.downloads = append(h.downloads, strings.Trim(args[0], `"`))
		if command == "download" || faults.CorruptDownload {
			return "", true
		}
		return registry.Plugins["slack"].Integrity + " " + registry.Deps["brave-search"].Plugin.Integrity, !faults.FailInstall
	case "pack":
		if err := h.cloud.pack(args[0], strings.Join(args[1:], " ")); err != nil {
			return err.Error(), false
		}
		return "", true
	case "skill-needs":
		return "needs " + faults.SkillNeeds, true
	case "checksum":
		return "", !faults.CorruptDownload
	case "install":
		return "npm error code ECONNRESET", !faults.FailInstall
	case "validate":
		return h.validate(faults)
	case "blockdev", "resize2fs":
		id := h.current().volumeID
		h.cloud.mu.Lock()
		size := h.cloud.volumes[id]
		h.cloud.mu.Unlock()
		if command == "resize2fs" {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.grownToGB = size
		}
		return fmt.Sprint(int64(size) << 30), true
	}
	return "no stand-in for " + command, false
}

func (h *Host) systemctl(args []string) string {
	if !slices.Contains(args, "clawup-gateway.service") {
		return ""
	}
	switch args[0] {
	case "start":
		h.start()
	case "stop":
		h.stop()
	case "restart":
		h.stop()
		h.start()
	case "show":
		h.unit.Lock()
		defer h.unit.Unlock()
		state := "inactive\nResult=success"
		if h.unit.active {
			state = "active\nResult=success"
		} else if h.unit.failure != nil {
			state = "failed\nResult=exit-code\nExecMainStatus=78"
		}
		return "NRestarts=0\nExecMainPID=1\nActiveState=" + state
	}
	return ""
}

func (h *Host) validate(faults Faults) (string, bool) {
	config, err := os.ReadFile(h.Path("/opt/clawup/.work/openclaw.json"))
	if err == nil {
		err = gateway.Validate(config)
	}
	if err == nil && faults.RejectConfig != nil {
		err = faults.RejectConfig(config)
	}
	if err == nil {
		return `{"valid":true}`, true
	}
	message, _ := json.Marshal(err.Error()) // a string always marshals
	return fmt.Sprintf(`{"valid":false,"issues":[{"path":"","message":%s}]}`, message), false
}
