package txn

// Input past any of these is LIMIT_EXCEEDED.
const (
	MaxActions      = 1000
	MaxFiles        = 100_000 // for each action
	MaxPartitions   = 10_000  // for each export
	MaxRowBytes     = 16 << 20
	MaxDepth        = 100 // levels of nesting in a row
	MaxIDLength     = 200 // characters
	MaxContextBytes = 8 << 10
	MaxQueryTag     = 2000 // characters; Snowflake's limit, held on every engine so that a request runs on both
)
