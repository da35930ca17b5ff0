//go:build e2e && linux

package soak_test

import (
	"fmt"
	"math/rand/v2"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/server"
)

// post carries webhooks to the App, badly.
type post struct {
	github *fakegithub.Server
	app    *app
	random *rand.Rand
	loses  bool

	late, refused             []fakegithub.Delivery
	doubled, lost, held, sent int
}

// carry takes the webhooks raised so far, and those that it held back, in any order.
func (p *post) carry() {
	due := append(p.late, p.github.TakeHeld()...)
	p.late = nil
	p.random.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
	for _, d := range due {
		switch luck := p.random.IntN(20); {
		case luck < 2:
			p.doubled++
			p.deliver(d)
			p.late = append(p.late, d)
		case luck < 4:
			p.held++
			p.late = append(p.late, d)
		case luck == 4 && p.loses: // GitHub lists it as failed
			p.lost++
			p.github.SendWebhooksTo("")
			_ = p.github.Deliver(d)
			p.github.SendWebhooksTo(p.app.URL + server.HookPath)
		case luck == 5 && p.loses && d.Event != "issue_comment": // without a trace; nothing else tells of a command
			p.lost++
		default:
			p.deliver(d)
		}
	}
}

func (p *post) deliver(d fakegithub.Delivery) {
	p.sent++
	if p.github.Deliver(d) != nil && !p.loses {
		p.refused = append(p.refused, d)
	}
}

func (p *post) flush() {
	for p.carry(); p.late != nil; {
		p.carry()
	}
}

// redeliver does what the App's refusal asks for.
func (p *post) redeliver() { p.late, p.refused = append(p.late, p.refused...), nil }

func (p *post) String() string {
	return fmt.Sprintf("%d webhooks sent, %d doubled, %d lost, %d late", p.sent, p.doubled, p.lost, p.held)
}
