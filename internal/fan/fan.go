// Package fan does one piece of work for many things, side by side.
package fan

import "golang.org/x/sync/errgroup"

// Out calls do for every item, at most atOnce at a time, and returns the results in the items' order.
func Out[Item, Result any](items []Item, atOnce int, do func(Item) Result) []Result {
	results := make([]Result, len(items))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, item := range items {
		group.Go(func() error {
			results[i] = do(item)
			return nil
		})
	}
	_ = group.Wait() // a failure is among the results
	return results
}
