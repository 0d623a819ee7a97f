package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// peakKiBOf is the most memory that a running process has held.
func peakKiBOf(pid int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	match := highWater.FindSubmatch(status)
	if match == nil {
		return 0, fmt.Errorf("process %d has ended", pid)
	}
	return strconv.Atoi(string(match[1]))
}

// notePeak notes a peak of memory beside the most that Depot should need.
func (b *bench) notePeak(work string, peakKiB int) {
	const mostMiB = 256
	b.figures = append(b.figures, figure{
		work: work, measured: fmt.Sprintf("%d MiB", peakKiB>>10), beside: fmt.Sprintf("%d MiB", mostMiB),
		ratio: float64(peakKiB>>10) / mostMiB, atMost: 1,
	})
}
