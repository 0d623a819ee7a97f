package value

import (
	"fmt"
	"time"
	_ "time/tzdata" // A worker's image may have no zone files.
)

// LoadZone finds a zone by its IANA name.
func LoadZone(name string) (zone *time.Location, ok bool) {
	zone, err := time.LoadLocation(name)
	// The machine's own zone would differ from worker to worker.
	return zone, err == nil && name != "Local" && name != "localtime"
}

// fromWallClock finds the one instant at which the zone's clocks showed wall.
func (c *Converter) fromWallClock(out *Value, wall int64) error {
	zone := c.locale.Zone
	before, after := offsetAt(zone, wall-microsPerDay), offsetAt(zone, wall+microsPerDay)
	fitsBefore, fitsAfter := offsetAt(zone, wall-before) == before, offsetAt(zone, wall-after) == after
	var problem string
	switch {
	case fitsBefore && fitsAfter && before != after:
		problem = "occurs twice in %s, as the clocks went back"
	case fitsBefore:
		return out.setDatetime(wall - before)
	case fitsAfter:
		return out.setDatetime(wall - after)
	default:
		problem = "does not exist in %s, as the clocks went forward"
	}
	shown := time.UnixMicro(wall).UTC().Format(time.DateTime)
	return fmt.Errorf("%s "+problem+"; write it with its offset, or check formatOptions.timeZone", shown, zone)
}

// offsetAt is how many microseconds the zone is ahead of UTC at an instant.
func offsetAt(zone *time.Location, micros int64) int64 {
	_, seconds := time.UnixMicro(micros).In(zone).Zone()
	return int64(seconds) * microsPerSecond
}
