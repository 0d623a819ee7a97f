// Package seed gives property tests their random numbers.
package seed

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

// Variable names the environment variable that picks the seed. Without it, every run is the same.
const Variable = "DEPOT_TEST_SEED"

// Rand is one of the seed's independent streams. A test that fails logs the seed.
func Rand(t testing.TB, stream uint64) *rand.Rand {
	t.Helper()
	seed := uint64(1)
	if text := os.Getenv(Variable); text != "" {
		var err error
		if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			t.Fatalf("%s must be a whole number: %v", Variable, err)
		}
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s=%d", Variable, seed)
		}
	})
	return rand.New(rand.NewPCG(seed, stream))
}
