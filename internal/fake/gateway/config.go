package gateway

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

type heartbeat struct{ Every string }

type config struct {
	Gateway struct {
		Mode string
		Auth struct{ Token json.RawMessage }
	}
	Bindings []binding
	Agents   struct {
		Ownership string
		Defaults  struct{ Heartbeat heartbeat }
		Entries   map[string]struct {
			Workspace string
			Heartbeat *heartbeat
		}
	}
}

type issue struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

// snapshot is one reading of the config file.
type snapshot struct {
	raw      []byte
	config   config
	issues   []issue
	revision string   // empty if invalid
	refs     []string // the JSON pointers of the secrets that it names
}

var (
	agentID = regexp.MustCompile(`^[a-z0-9_][a-z0-9_-]{0,63}$`)
	// Keys that earlier versions of OpenClaw took.
	removedKeys = []string{
		"agents.list", "agents.defaults.cliBackends", "gateway.controlUi.allowInsecureAuth",
		"tools.web.search.apiKey", "channels.slack.dm.policy", "channels.slack.dm.allowFrom",
	}
)

func parseConfig(raw []byte) snapshot {
	snap := snapshot{raw: raw}
	var tree any
	if err := errors.Join(json.Unmarshal(raw, &tree), json.Unmarshal(raw, &snap.config)); err != nil {
		snap.issues = []issue{{"", err.Error()}}
		return snap
	}
	for _, key := range removedKeys {
		if gjson.GetBytes(raw, key).Exists() {
			dot := strings.LastIndex(key, ".")
			snap.issues = append(snap.issues, issue{key[:dot], fmt.Sprintf("Unrecognized key: %q", key[dot+1:])})
		}
	}
	agents := snap.config.Agents
	for id := range agents.Entries {
		if !agentID.MatchString(id) {
			snap.issues = append(snap.issues, issue{"agents.entries." + id, "Invalid key in record"})
		}
	}
	if len(agents.Entries) > 1 && agents.Ownership != "explicit" {
		snap.issues = append(snap.issues, issue{"agents.ownership", `must be "explicit" with several agents`})
	}
	if len(snap.issues) == 0 {
		snap.revision, snap.refs = hash(encode(tree)), secretRefs(gjson.ParseBytes(raw))
	}
	return snap
}

func secretRefs(node gjson.Result) (pointers []string) {
	if node.Type != gjson.JSON {
		return nil
	}
	if node.Get("source").String() == "file" && node.Get("id").Exists() {
		return []string{node.Get("id").String()}
	}
	for _, child := range node.ForEach {
		pointers = append(pointers, secretRefs(child)...)
	}
	return pointers
}

func lookUp(secrets []byte, pointer string) string {
	node := gjson.ParseBytes(secrets)
	for _, key := range strings.Split(pointer, "/")[1:] {
		node = node.Map()[strings.NewReplacer("~1", "/", "~0", "~").Replace(key)]
	}
	return node.Str
}

func hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (s *Server) readConfig() snapshot {
	raw, err := os.ReadFile(s.opts.ConfigPath)
	if err == nil {
		err = s.reject(raw)
	}
	if err != nil {
		return snapshot{raw: raw, issues: []issue{{"", err.Error()}}}
	}
	return parseConfig(raw)
}

// watch does, before each call, what the real gateway's file watcher would have done by then.
func (s *Server) watch() {
	due := func() bool {
		if s.changed.IsZero() {
			s.changed = time.Now()
		}
		if time.Since(s.changed) < s.opts.ReloadDelay {
			return false
		}
		s.changed = time.Time{}
		return true
	}
	if now := s.readConfig(); !bytes.Equal(now.raw, s.file.raw) {
		if !due() {
			return
		}
		s.file = now
	}
	if s.file.revision != "" && s.file.revision != s.live.revision && !s.keepOld && due() {
		_, _ = s.activate(s.file) // a failed reload leaves the old config serving
	}
}

// activate serves a config with the secrets now on disk. Only a missing gateway token is fatal.
func (s *Server) activate(snap snapshot) (warnings int, err error) {
	var secrets []byte
	if len(snap.refs) > 0 {
		if info, err := os.Lstat(s.opts.SecretsPath); err != nil || !info.Mode().IsRegular() || info.Mode()&0o077 != 0 {
			return 0, fmt.Errorf("%s must be a private, regular file", s.opts.SecretsPath)
		}
		if secrets, err = os.ReadFile(s.opts.SecretsPath); err != nil {
			return 0, err
		}
	}
	setting := gjson.ParseBytes(snap.config.Gateway.Auth.Token)
	token := setting.Str
	if setting.IsObject() {
		token = lookUp(secrets, setting.Get("id").Str)
	}
	if token == "" || secrets != nil && !json.Valid(secrets) {
		return 0, errors.New("gateway.auth.token has no value")
	}
	for _, pointer := range snap.refs {
		if lookUp(secrets, pointer) == "" {
			warnings++
		}
	}
	s.live, s.secrets, s.token = snap, secrets, token
	for id := range snap.config.Agents.Entries {
		s.upsert(job{Key: "heartbeat:" + id, Agent: id, Enabled: s.hasHeartbeat(id), Schedule: schedule{Kind: "every"}})
	}
	return warnings, nil
}

func (s *Server) hasHeartbeat(id string) bool {
	agents := s.live.config.Agents
	if own := agents.Entries[id].Heartbeat; own != nil && own.Every != "" {
		return own.Every != "0m"
	}
	for _, other := range agents.Entries {
		if other.Heartbeat != nil && agents.Entries[id].Heartbeat == nil {
			return false
		}
	}
	return agents.Defaults.Heartbeat.Every != "0m"
}

func (s *Server) configGet(struct{}) (object, *refusal) {
	return object{
		"valid": len(s.file.issues) == 0, "issues": s.file.issues, "hash": hash(s.file.raw),
		"configRevisionHash": s.file.revision, "appliedConfigHash": s.live.revision, "config": object{"bindings": s.file.config.Bindings},
	}, nil
}

func (s *Server) secretsReload(struct{}) (object, *refusal) {
	s.writes = append(s.writes, "secrets.reload")
	warnings, err := s.activate(s.live)
	if err != nil {
		return nil, refuse("UNAVAILABLE", "", "secrets.reload failed")
	}
	return object{"ok": true, "warningCount": warnings}, nil
}

func (s *Server) health(struct{ Probe bool }) (object, *refusal) {
	var agents []object
	for _, id := range slices.Sorted(maps.Keys(s.live.config.Agents.Entries)) {
		agents = append(agents, object{"agentId": id, "heartbeat": object{"enabled": s.hasHeartbeat(id)}})
	}
	plugins := object{"loaded": []string{"memory-core"}}
	if s.brokenPlugin != "" {
		plugins["errors"] = []object{{"id": s.brokenPlugin, "error": "Cannot find module"}}
	}
	return object{"ok": true, "agents": agents, "plugins": plugins}, nil
}

// BreakPlugin makes the gateway report that it could not load the plugin.
func (s *Server) BreakPlugin(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.brokenPlugin = id
}
