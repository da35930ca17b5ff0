//go:build e2e && linux

package reconcile_test

import (
	"flag"
	"fmt"
	"testing"
)

var everyFault = flag.Bool("every-fault", false, "try each kind of fault at each call, which takes three times as long")

func TestMoveSurvivesAFaultAtEachCall(t *testing.T) {
	t.Parallel()
	for i, kind := range faultKinds {
		first, stride := 1+i, len(faultKinds) // the kinds take turns
		if *everyFault {
			first, stride = 1, 1
		}
		t.Run(string(kind), func(t *testing.T) { faultAtEachCall(t, kind, first, stride) })
	}
}

func TestRandomHistoriesLoseNothing(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed + 1; seed <= *firstSeed+4; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { randomHistory(t, seed, 10) })
	}
}
