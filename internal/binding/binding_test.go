package binding_test

import (
	"fmt"
	"testing"

	"github.com/depot/depot/internal/binding"
)

func TestCandidates(t *testing.T) {
	matcher := binding.NewMatcher(binding.Fields{
		{Name: "line1", Source: "line1"}, {Name: "line_1", Source: "line_1"}, {Name: "name", Source: "Full Name", Mapped: true},
	})
	for want, columns := range map[string][]string{
		"[[line1] [] []]":              {"line1", "other"},
		"[[LINE1] [LINE1] []]":         {"LINE1"},
		"[[] [] [Full Name]]":          {"fullName", "Full Name", "full_name"},
		"[[] [] [fullName full_name]]": {"fullName", "full_name"},
	} {
		if got := fmt.Sprint(matcher.Candidates(columns)); got != want {
			t.Errorf("%q: got %s, want %s", columns, got, want)
		}
	}
	for column, want := range map[string]bool{"other": true, "deleted": true, "_DELETED": false, "Created": false, "LINE 1": false} {
		if got := matcher.Unknown([]byte(column)); got != want {
			t.Errorf("Unknown(%q) = %v", column, got)
		}
	}
}

func TestMappedColumnsThatDifferByCaseDoNotFillEachOther(t *testing.T) {
	matcher := binding.NewMatcher(binding.Fields{{Name: "bid", Source: "b", Mapped: true}, {Name: "bidSize", Source: "B", Mapped: true}})
	if got := fmt.Sprint(matcher.Candidates([]string{"b"})); got != "[[b] []]" {
		t.Errorf("got %s", got)
	}
}

func TestAnIDExpressionNeedsItsColumnsOnlyWithoutAnID(t *testing.T) {
	fields := binding.Fields{{Name: "id", Optional: true}, {Name: "code", Optional: true, MakesID: true}}
	if got := fields.FirstMissing([]bool{true, false}); got != -1 {
		t.Errorf("with an id, field %d is missing", got)
	}
	if got := fields.FirstMissing([]bool{false, false}); got != 1 {
		t.Errorf("without an id, got %d", got)
	}
}

func TestIndexPrefersTheExactName(t *testing.T) {
	columns := []string{"line_1", "line1"}
	for name, want := range map[string]int{"line1": 1, "LINE 1": 0, "line2": -1} {
		if got := binding.Index(columns, name); got != want {
			t.Errorf("%s: got %d, want %d", name, got, want)
		}
	}
}
