// Package shop is a small work repo with a faulty pull request, and what its scripted tester and engineer make of it.
package shop

import (
	"fmt"
	"slices"
	"strings"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
)

// Check is the repo's one check.
const Check = "sh test.sh"

// Program is the file that the pull request gets wrong.
const Program = "total.sh"

const (
	plain = "# Prints the cost of $2 items at a price of $1.\nt=$(($1 * $2))\necho \"$t\"\n"
	test  = "expect() {\n  got=$(sh total.sh \"$1\" \"$2\")\n  [ \"$got\" = \"$3\" ] || { echo \"$2 items at $1 cost $got, not $3\"; exit 1; }\n}\nexpect 10 9 90\n"
)

func discounted(comparison string) string {
	return strings.Replace(plain, "echo", fmt.Sprintf("if [ \"$2\" %s 10 ]; then t=$((t * 9 / 10)); fi\necho", comparison), 1)
}

// Open fills an empty repo, and opens the pull request.
func Open(repo *fakegithub.Repo) *fakegithub.Pull {
	Stock(repo)
	repo.Commit("discount", "Give a discount", fakegithub.Files{
		Program: fakegithub.Text(discounted("-gt")), "test.sh": fakegithub.Text(test + "expect 10 10 90\n"),
	})
	return repo.OpenPull(fakegithub.PullOptions{
		Head: "discount", Title: "Give a discount on large orders",
		Body: "- [ ] Ten or more items cost a tenth less.\n- [ ] Smaller orders cost the same as before.\n",
	})
}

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
