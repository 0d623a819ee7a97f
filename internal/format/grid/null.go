package grid

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// usualNulls are how R, pandas, databases and people spell a missing value.
var usualNulls = []string{"NA", "N/A", "#N/A", "NULL", "NONE", "NAN", `\N`, "-"}

// LooksNull reports whether text is a usual way to write a missing value.
func LooksNull(text []byte) bool {
	text = bytes.TrimSpace(text)
	return slices.ContainsFunc(usualNulls, func(null string) bool { return len(null) == len(text) && strings.EqualFold(null, string(text)) })
}

// AdviseNull names the option for a value that was refused, and that looks like a missing one. refusal may be nil.
func AdviseNull(refusal error, text []byte) error {
	if refusal == nil || !LooksNull(text) {
		return refusal
	}
	return fmt.Errorf("%w. If it stands for no value, add it to formatOptions.null", refusal)
}
