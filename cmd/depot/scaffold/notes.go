package scaffold

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// notes are the choices that the user should know of.
type notes []string

func (n *notes) note(format string, args ...any) { *n = append(*n, fmt.Sprintf(format, args...)) }

// decision is what became of a table's column. One note names all the tables that share it.
type decision struct{ column, outcome string }

func (p *Project) decide(table catalog.TableName, d decision) {
	if p.tablesOf[d] == nil {
		p.decisions = append(p.decisions, d)
	}
	p.tablesOf[d] = append(p.tablesOf[d], table.Name)
}

// Notes says what was decided.
func (p *Project) Notes() []string {
	var all notes
	for _, d := range p.decisions {
		all.note("%s of %s %s.", txn.Quote(d.column), strings.Join(p.tablesOf[d], ", "), d.outcome)
	}
	return append(all, p.notes...)
}
