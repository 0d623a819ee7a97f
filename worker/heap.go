package worker

import (
	"os"
	"runtime"
)

// ballastBytes is how much more garbage may gather between two collections.
const ballastBytes = 80 << 20

// holdBallast makes collections rarer while the heap is small. A busy worker keeps little and allocates fast, and would collect
// many times a second. A higher GOGC would multiply a large heap too. The ballast's own pages are never touched.
// It leaves the collector alone if the environment tunes it.
func holdBallast() (release func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	ballast := make([]byte, ballastBytes)
	return func() { runtime.KeepAlive(ballast) }
}
