package gateway

import "testing"

// SetJobsPerPage makes pages small: filling one of 200 would take the real gateway six minutes.
func SetJobsPerPage(t *testing.T, n int) {
	old := jobsPerPage
	jobsPerPage = n
	t.Cleanup(func() { jobsPerPage = old })
}
