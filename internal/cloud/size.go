package cloud

import "fmt"

// Sizes are those in which a provider sells a volume.
type Sizes struct{ MinGB, MaxGB int }

// Check refuses a size that the provider would.
func (s Sizes) Check(gb int) error {
	if gb < s.MinGB || gb > s.MaxGB {
		return fmt.Errorf("a volume cannot have %d GB: set volumeSize between %d and %d", gb, s.MinGB, s.MaxGB)
	}
	return nil
}

// CannotShrink is the error for a volume that is larger than what is wanted.
func CannotShrink(hasGB, wantGB int) error {
	return fmt.Errorf("a volume cannot shrink from %d to %d GB: set volumeSize to %[1]d or more", hasGB, wantGB)
}
