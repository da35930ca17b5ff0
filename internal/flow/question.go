package flow

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

var tidy = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")

// Tidy is a comment with one kind of line end and no BOM.
func Tidy(body string) string { return tidy.Replace(body) }

// Question finds the end of a comment again, and holds none of its text. That stays on GitHub, where any writer can edit it.
type Question struct {
	Start  int    `json:"start"` // in the tidied comment
	Digest string `json:"digest"`
}

// QuestionAt marks all of a comment from an offset in its tidied form.
func QuestionAt(body string, start int) Question {
	return Question{start, digest(Tidy(body)[start:])}
}

// In returns the question, or false if the comment no longer has it as it was first written.
func (q Question) In(body string) (string, bool) {
	body = Tidy(body)
	text := body[min(q.Start, len(body)):]
	return strings.TrimSpace(text), digest(text) == q.Digest
}

func digest(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.TrimSpace(text))))
}
