// Package heap weighs what code allocates. Unlike a time, that is the same on a busy machine.
package heap

import "runtime"

// MiB is what the whole process allocates while do runs, so its test must not be parallel.
func MiB(do func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return int((after.TotalAlloc - before.TotalAlloc) >> 20)
}
