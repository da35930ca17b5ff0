package tracker

// Step is one call that changes something.
type Step func() error

// Settle takes the steps that look finds left to do. When one fails, it looks again and goes on if only the reply was lost.
// It never sends a step twice, since the first may still be on its way.
func Settle(look func() ([]Step, error)) error {
	steps, err := look()
	for err == nil && len(steps) > 0 {
		failure := steps[0]()
		if failure == nil {
			steps = steps[1:]
			continue
		}
		before := len(steps)
		if steps, err = look(); err != nil || len(steps) >= before {
			return failure
		}
	}
	return err
}

// Unless is one step, or none if it is done.
func Unless(done bool, step Step) []Step {
	if done {
		return nil
	}
	return []Step{step}
}
