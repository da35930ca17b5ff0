// Package shop is a small work repo with a faulty pull request, and what its scripted tester and engineer make of it.
package shop

import (
	"slices"
	"strings"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
)

type verdict struct {
	Verdict  string      `json:"verdict"`
	Summary  string      `json:"summary"`
	Criteria []criterion `json:"criteria"`
	Findings []finding   `json:"findings"`
}

type criterion struct {
	Criterion string `json:"criterion"`
	Status    string `json:"status"`
	Evidence  string `json:"evidence"`
}

type finding struct {
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Blocks bool   `json:"blocks"`
	Text   string `json:"text"`
}

// Judge is the tester's answer, given the program as its working copy has it.
func Judge(program string) string {
	const large = "Ten or more items cost a tenth less"
	small := criterion{"Smaller orders cost the same as before", "met", "The test of nine items is unchanged."}
	if strings.Contains(program, "-ge 10") {
		return fakegateway.Result(verdict{"pass", "The discount now starts at ten items.",
			[]criterion{{large, "met", "Line 3 compares with `-ge`, and the test of ten items passes."}, small}, []finding{}})
	}
	return fakegateway.Result(verdict{"changes", "The discount starts one item too late.",
		[]criterion{{large, "unmet", "Exactly ten items get no discount."}, small},
		[]finding{
			{Program, 3, true, "`-gt` leaves out an order of exactly ten. Compare with `-ge`."},
			{Program, 2, false, "`t` could have a longer name."},
		}})
}

type decision struct {
	ID       string `json:"id"`
	Decision string `json:"decision"`
	Reply    string `json:"reply"`
}

// Resolve is the engineer's answer to a task, and the program as it leaves it.
func Resolve(task fakegateway.Turn) (answer, program string, _ error) {
	type comment struct{ Text string }
	var data struct {
		Threads []struct {
			ID       string
			Comments []comment
		}
	}
	if err := task.Data(&data); err != nil {
		return "", "", err
	}
	var result struct {
		Threads []decision `json:"threads"`
	}
	for _, thread := range data.Threads {
		d := decision{thread.ID, "fixed", "The comparison now includes ten."}
		if !slices.ContainsFunc(thread.Comments, func(c comment) bool { return strings.Contains(c.Text, "-ge") }) {
			d = decision{thread.ID, "declined", "That name is older than this change, so renaming it belongs in another."}
		}
		result.Threads = append(result.Threads, d)
	}
	return fakegateway.Result(result), discounted("-ge"), nil
}
