package txn

// Expect is the ranges in which an action's counts must lie.
type Expect struct {
	Inserted  Range `json:"inserted,omitzero"`
	Updated   Range `json:"updated,omitzero"`
	Deleted   Range `json:"deleted,omitzero"`
	Unchanged Range `json:"unchanged,omitzero"`
	NotFound  Range `json:"notFound,omitzero"`
	Skipped   Range `json:"skipped,omitzero"`
	Rejected  Range `json:"rejected,omitzero"`
}

// Range includes its ends. Either may be left out.
type Range struct {
	Min *int64 `json:"min,omitzero"`
	Max *int64 `json:"max,omitzero"`
}

// CountName is a key of the JSON of Counts.
type CountName string

// The names.
const (
	Inserted     CountName = "inserted"
	Updated      CountName = "updated"
	Deleted      CountName = "deleted"
	Unchanged    CountName = "unchanged"
	NotFound     CountName = "notFound"
	SkippedRows  CountName = "skipped"
	RejectedRows CountName = "rejected"
)

// CountRange is the range of one count.
type CountRange struct {
	Count CountName
	Range
}

// Ranges lists those that are set.
func (e Expect) Ranges() (ranges []CountRange) {
	for _, r := range []CountRange{
		{Inserted, e.Inserted}, {Updated, e.Updated}, {Deleted, e.Deleted}, {Unchanged, e.Unchanged}, {NotFound, e.NotFound},
		{SkippedRows, e.Skipped}, {RejectedRows, e.Rejected},
	} {
		if r.Range != (Range{}) {
			ranges = append(ranges, r)
		}
	}
	return ranges
}
