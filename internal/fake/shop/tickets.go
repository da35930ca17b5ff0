package shop

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
)

// Wish is the title of the ticket that the PM splits in two. The second part needs the first one's code.
const Wish = "Large orders should cost less"

// What the parts ask for.
const (
	Criterion = "Ten or more items cost a tenth less."
	Notice    = "Ten or more cost less."
)

type part struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Assign      string `json:"assign"`
}

type pullRequest struct {
	Title       string `json:"title"`
	Description string `json:"description"`
}

type ticketResult struct {
	Comment string      `json:"comment,omitempty"`
	Split   []part      `json:"split,omitempty"`
	Pull    pullRequest `json:"pullRequest,omitzero"`
}

// Work is the PM and the engineer, Titus, on a ticket or a review: a shell command to run first, which may be empty, and the answer.
// The engineer gets the discount wrong until it is shown the check's output.
func Work(task fakegateway.Turn) (command, answer string, _ error) {
	write := func(path, text string) string {
		return fmt.Sprintf("cat >%s/%s <<'END'\n%sEND\n", task.Dir(), path, text)
	}
	if task.Skill() == "pr-review-resolver" {
		answer, program, err := Resolve(task)
		return write(Program, program), answer, err
	}
	var data struct {
		Ticket       struct{ Title string }
		FailedChecks []struct{ EndOfOutput string }
	}
	if err := task.Data(&data); err != nil {
		return "", "", err
	}
	discount := ticketResult{Pull: pullRequest{"Give a discount on large orders", "The total drops by a tenth from ten items on."}}
	switch title := data.Ticket.Title; {
	case title == Wish:
		return "", fakegateway.Result(ticketResult{Comment: "This is two pieces of work.", Split: []part{
			{"[1/2] Give a discount", "- [ ] " + Criterion, "Titus"},
			{"[2/2] Document the discount", "- [ ] The program's comment says: " + Notice, "Titus"},
		}}), nil
	case strings.HasPrefix(title, "[2/2]"):
		return fmt.Sprintf("cd %s && grep '9 / 10' %s && sed -i '1s/$/ %s/' %[2]s", task.Dir(), Program, Notice),
			fakegateway.Result(ticketResult{Pull: pullRequest{"Document the discount", "The program's comment names it."}}), nil
	case len(data.FailedChecks) == 0:
		return write(Program, discounted(Wrong)) + write(testFile, test+tenItems), fakegateway.Result(discount), nil
	case strings.Contains(data.FailedChecks[0].EndOfOutput, Private):
		return write(Program, discounted(Right)), fakegateway.Result(discount), nil
	}
	return "", "", errors.New("the task does not say how the check failed")
}

// WorkHere is Work on a stand-in host.
func WorkHere(turn fakegateway.Turn) (string, error) {
	command, answer, err := Work(turn)
	if err != nil {
		return "", err
	}
	return answer, exec.Command("sh", "-ec", command).Run()
}

// Noted is the comment of an agent that acknowledges a ticket.
const Noted = "I have noted this."

// Acknowledge answers any ticket with a comment.
func Acknowledge(fakegateway.Turn) (string, error) {
	return fakegateway.Result(ticketResult{Comment: Noted}), nil
}

// Build is Answer with an engineer that has a ticket for the discount, and gets it right at once.
func Build(turn fakegateway.Turn) (string, error) {
	if turn.Agent == "agent-tester" {
		return Answer(turn)
	}
	return fakegateway.Result(ticketResult{Pull: pullRequest{"Give a discount", Criterion}}), errors.Join(turn.Write(Program, discounted(Right)), turn.Write(testFile, test+tenItems))
}
