package shop

import (
	"cmp"
	"fmt"
	"strings"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
)

// Check is the repo's one check.
const Check = "sh " + testFile

// Program is the file that a pull request can get wrong.
const Program = "total.sh"

// The comparisons that a pull request can give the discount.
const (
	Right = "-ge"
	Wrong = "-gt"
)

// Private is in the default description, and in the output of the check that fails.
const Private = "10 items at 10 cost"

const (
	testFile = "test.sh"
	plain    = "# Prints the cost of $2 items at a price of $1.\nt=$(($1 * $2))\necho \"$t\"\n"
	test     = "expect() {\n  got=$(sh total.sh \"$1\" \"$2\")\n  [ \"$got\" = \"$3\" ] || { echo \"$2 items at $1 cost $got, not $3\"; exit 1; }\n}\nexpect 10 9 90\n"
	tenItems = "expect 10 10 90\n"
)

func discounted(comparison string) string {
	return strings.Replace(plain, "echo", fmt.Sprintf("if [ \"$2\" %s 10 ]; then t=$((t * 9 / 10)); fi\necho", comparison), 1)
}

// Repo is a private work repo.
type Repo struct{ *fakegithub.Repo }

// NewRepo makes a stocked one that Writer and Engineer can write to.
func NewRepo(server *fakegithub.Server, name string) Repo {
	r := Repo{server.NewRepo(name, fakegithub.RepoOptions{Private: true})}
	r.Grant(Writer, fakegithub.Write)
	r.Grant(Engineer, fakegithub.Write)
	Stock(r.Repo)
	return r
}

// Stock fills an empty repo with the program before its discount.
func Stock(r *fakegithub.Repo) {
	r.Commit("main", "Start", fakegithub.Files{Program: fakegithub.Text(plain), testFile: fakegithub.Text(test)})
}

// Discount commits the discount and its test to a branch.
func Discount(r *fakegithub.Repo, branch, comparison string) {
	r.Commit(branch, "Give a discount", fakegithub.Files{Program: fakegithub.Text(discounted(comparison)), testFile: fakegithub.Text(test + tenItems)})
}

// Propose opens a pull request with the discount.
func (r Repo) Propose(comparison string, options fakegithub.PullOptions) *fakegithub.Pull {
	Discount(cmp.Or(options.From, r.Repo), options.Head, comparison)
	options.Body = cmp.Or(options.Body, Private+" 90.")
	return r.OpenPull(options)
}

// Described has the criteria that Judge goes by.
var Described = fakegithub.PullOptions{
	Head: "discount", Title: "Give a discount on large orders",
	Body: "- [ ] Ten or more items cost a tenth less.\n- [ ] Smaller orders cost the same as before.\n",
}
