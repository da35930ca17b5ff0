//go:build e2e && linux

package reconcile_test

import (
	"fmt"
	"testing"
)

func TestMoveSurvivesAFaultAtEachCall(t *testing.T) {
	t.Parallel()
	for _, kind := range faultKinds {
		t.Run(string(kind), func(t *testing.T) { faultAtEachCall(t, kind, 1, 1) })
	}
}

func TestRandomHistoriesLoseNothing(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed + 1; seed <= *firstSeed+4; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { randomHistory(t, seed, 10) })
	}
}
