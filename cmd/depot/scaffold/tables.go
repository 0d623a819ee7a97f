package scaffold

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/internal/catalog"
)

func isWildcard(table string) bool { return strings.HasSuffix(table, ".*") }

func parseTable(table string) (catalog.TableName, error) {
	name, err := (&catalog.Dataset{Location: &catalog.Location{Engine: catalog.Postgres}}).ParseTable(table)
	if err != nil {
		return name, refuse("--table is not a table name: %v", err)
	}
	return name, nil
}

// outlines looks up what the --table flags name, each table once. For a new project it also chooses the naming.
func (p *Project) outlines(ctx context.Context, tables []string) (outlines []postgres.Outline, err error) {
	if len(tables) == 0 {
		return nil, nil
	}
	engine, err := p.connect()
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	for _, table := range tables {
		names, err := expand(ctx, engine, table)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			outline, err := engine.Outline(ctx, name)
			if err != nil {
				return nil, err
			}
			if !isWildcard(table) {
				p.named = append(p.named, outline.Name)
			}
			if !slices.ContainsFunc(outlines, func(o postgres.Outline) bool { return o.Name == outline.Name }) {
				outlines = append(outlines, outline)
			}
		}
	}
	if i := slices.IndexFunc(outlines, needsExactNames); i >= 0 && p.existing == nil {
		p.naming = catalog.AsSpecified
		p.note("Properties are named exactly as their columns are, because those of %s are not all in snake case.", outlines[i].Name)
	}
	return outlines, nil
}

func expand(ctx context.Context, engine *postgres.Engine, table string) (names []catalog.TableName, err error) {
	if !isWildcard(table) {
		name, err := parseTable(table)
		return []catalog.TableName{name}, err
	}
	within, err := parseTable(strings.TrimSuffix(table, "*") + "t")
	if err != nil {
		return nil, err
	}
	found, err := engine.TablesIn(ctx, within.Schema)
	if err == nil && len(found) == 0 {
		err = refuse("--table %s matches no table", table)
	}
	for _, name := range found {
		names = append(names, catalog.TableName{Schema: within.Schema, Name: name})
	}
	return names, err
}

// draftTables skips a table that cannot be bound, unless a flag names that very table.
func (p *Project) draftTables(ctx context.Context) error {
	outlines, err := p.outlines(ctx, p.options.Tables)
	if err != nil {
		return err
	}
	for _, outline := range outlines {
		named := slices.Contains(p.named, outline.Name)
		if schema := p.schemaOf(outline.Name); schema != nil {
			p.note("%s is skipped, because the package has it as %s.", outline.Name, schema.Name)
			continue
		}
		if !named && (outline.InExtension || strings.HasPrefix(outline.Name.Name, "_depot_")) {
			p.note("%s is skipped, because it belongs to an extension or to Depot.", outline.Name)
			continue
		}
		d, err := p.fromTable(outline, nil)
		switch {
		case err == nil:
			d.name = p.nameFor(outline.Name)
			p.drafts = append(p.drafts, d)
		case named:
			return refuse("%s cannot be bound, because %v", outline.Name, err)
		default:
			p.note("%s is skipped, because %v.", outline.Name, err)
		}
	}
	switch {
	case len(p.drafts) == 0 && p.existing == nil:
		return refuse("No table can be bound. %s", strings.Join(p.notes, " "))
	case len(p.drafts) > 0 && !p.bulk:
		p.note("The request has no rows yet, so it changes nothing. Add some to data, or put locationUri and format in its place.")
	}
	return nil
}

// nameFor gives a table a schema name that is free in any case, since it also names a file and a folder.
func (p *Project) nameFor(table catalog.TableName) string {
	if p.options.Schema != "" {
		return p.options.Schema
	}
	taken := func(name string) bool {
		return p.schemaNamed(name) != nil || slices.ContainsFunc(p.drafts, func(d *draft) bool { return catalog.SameName(d.name, name) })
	}
	plain := tableSchemaName(table.Name)
	if !taken(plain) {
		return plain
	}
	full := tableSchemaName(table.Schema + "_" + table.Name)
	name := full
	for i := 2; taken(name); i++ {
		name = full + strconv.Itoa(i)
	}
	p.note("%s is named %s, because %s is taken.", table, name, plain)
	return name
}
