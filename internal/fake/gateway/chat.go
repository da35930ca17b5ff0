package gateway

import (
	"cmp"
	"slices"
)

// chatAccount is a channel's account, as a binding and a call name it.
type chatAccount struct {
	Channel   string `json:"channel"`
	AccountID string `json:"accountId"`
}

type binding struct {
	AgentID string      `json:"agentId"`
	Match   chatAccount `json:"match"`
}

// switchChat takes any account, as OpenClaw does: stopping one that does not exist stops nothing.
func (s *Server) switchChat(on bool) func(chatAccount) (object, *refusal) {
	return func(a chatAccount) (object, *refusal) {
		a.AccountID = cmp.Or(a.AccountID, "default")
		if s.silenced = slices.DeleteFunc(s.silenced, func(other chatAccount) bool { return other == a }); !on {
			s.silenced = append(s.silenced, a)
		}
		return object{"channel": a.Channel, "accountId": a.AccountID}, nil
	}
}

// Chats reports whether a message in some chat would reach the agent.
func (s *Server) Chats(agent string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.live.config.Bindings, func(b binding) bool {
		if b.Match.AccountID == "*" {
			b.Match.AccountID = "default"
		}
		return b.AgentID == agent && !slices.Contains(s.silenced, b.Match)
	})
}
