package scenario

import (
	"fmt"
	"slices"
	"strings"
)

// longestDiff is in lines.
const longestDiff = 60

// table says how the rows of one schema are compared and shown.
type table struct {
	columns []string
	// key is empty if rows have no identity.
	key []string
	// quiet is the columns that are shown only where they are expected.
	quiet []string
}

// diff has a "-" line for what was expected and a "+" line for what was found. It is empty if they agree.
func (t table) diff(expected, found []cells) []string {
	partners := t.pair(expected, found)
	paired := make([]bool, len(expected))
	var spare []cells
	for i, partner := range partners {
		if partner < 0 {
			spare = append(spare, found[i])
		} else {
			paired[partner] = true
		}
	}
	slices.SortFunc(spare, func(a, b cells) int { return strings.Compare(t.show(a, nil), t.show(b, nil)) })

	var lines []string
	for i, want := range expected {
		if paired[i] {
			continue
		}
		same := slices.IndexFunc(spare, func(got cells) bool { return t.identity(want) != "" && t.identity(want) == t.identity(got) })
		if same < 0 {
			lines = append(lines, "- "+t.show(want, nil))
			continue
		}
		got := spare[same]
		spare = slices.Delete(spare, same, same+1)
		telling := func(name string) bool {
			return slices.Contains(t.key, name) || want[name] != "" && want[name] != got[name]
		}
		lines = append(lines, "- "+t.show(want, telling), "+ "+t.show(got, telling))
	}
	for _, got := range spare {
		lines = append(lines, "+ "+t.show(got, func(name string) bool { return !slices.Contains(t.quiet, name) }))
	}
	if len(lines) > longestDiff {
		lines = append(lines[:longestDiff], fmt.Sprintf("and %d more lines", len(lines)-longestDiff))
	}
	return lines
}

// pair gives, for each row found, the index of an expected row that it satisfies, or -1. It pairs as many as
// can be: a row that leaves out its key may fit several, and must not take the only one that fits another.
func (t table) pair(expected, found []cells) []int {
	partners := slices.Repeat([]int{-1}, len(found))
	// Under "" is every row, for the expected ones that give no key.
	candidates := map[string][]int{}
	for i, got := range found {
		for _, identity := range slices.Compact([]string{"", t.identity(got)}) {
			candidates[identity] = append(candidates[identity], i)
		}
	}
	var place func(want int, tried map[int]bool) bool
	place = func(want int, tried map[int]bool) bool {
		fitting := slices.DeleteFunc(slices.Clone(candidates[t.identity(expected[want])]), func(i int) bool {
			return tried[i] || !satisfies(found[i], expected[want])
		})
		chosen := slices.IndexFunc(fitting, func(i int) bool { return partners[i] < 0 })
		if chosen < 0 {
			for _, i := range fitting {
				tried[i] = true
			}
			chosen = slices.IndexFunc(fitting, func(i int) bool { return place(partners[i], tried) })
		}
		if chosen >= 0 {
			partners[fitting[chosen]] = want
		}
		return chosen >= 0
	}
	for want := range expected {
		place(want, map[int]bool{})
	}
	return partners
}

func satisfies(got, want cells) bool {
	for name, text := range want {
		if got[name] != text {
			return false
		}
	}
	return true
}

// identity is empty unless the row has the whole key.
func (t table) identity(row cells) string {
	var identity string
	for _, name := range t.key {
		if row[name] == "" {
			return ""
		}
		identity += row[name] + ","
	}
	return identity
}

// show spells a row as a scenario would. A nil filter keeps every field.
func (t table) show(row cells, keep func(name string) bool) string {
	var fields []string
	for _, name := range t.columns {
		if row[name] != "" && (keep == nil || keep(name)) {
			fields = append(fields, name+": "+row[name])
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
