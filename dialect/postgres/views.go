package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner/migrate"
)

// dependentViews lists Depot's views that are, or rest on, the relations $1, each after those that it rests on.
const dependentViews = `
WITH RECURSIVE resting AS (
  SELECT to_regclass(name)::oid AS oid, 0 AS depth FROM unnest($1::text[]) AS name
  UNION
  SELECT ev_class, depth + 1 FROM resting
  JOIN pg_depend ON refobjid = resting.oid AND refclassid = 'pg_class'::regclass AND classid = 'pg_rewrite'::regclass
  JOIN pg_rewrite AS r ON r.oid = objid AND ev_class <> resting.oid
  WHERE obj_description(ev_class, 'pg_class') = $2
)
SELECT nspname, relname, pg_get_viewdef(c.oid), ARRAY(
    SELECT format('GRANT %s ON %I.%I TO %s', privilege_type, nspname, relname, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
      || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END
    FROM aclexplode(relacl) WHERE grantee <> relowner)
FROM (SELECT oid, max(depth) AS depth FROM resting GROUP BY oid) AS resting
JOIN pg_class AS c ON c.oid = resting.oid AND relkind = 'v'
JOIN pg_namespace AS n ON n.oid = relnamespace
ORDER BY depth, nspname, relname`

// viewsInTheWay gives those to drop before the changes, and the statements to run after them, since Postgres alters neither a view's
// columns nor a column that a view uses. Other datasets' views come back as they were, and all keep their grants.
// The statements in keep go between the renames and the drops.
func (s *session) viewsInTheWay(ctx context.Context, changes []migrate.Change) (keep, drop, restore []string, err error) {
	var altered []string
	for _, c := range changes {
		if c.Kind == migrate.ConvertColumn || c.Kind == migrate.PutView || c.Kind == migrate.DropView {
			altered = append(altered, sqlgen.Table(c.FromTable))
		}
	}
	if len(altered) == 0 {
		return nil, nil, nil, nil
	}
	var batch pgx.Batch
	batch.Queue(dependentViews, altered, viewComment).Query(func(rows pgx.Rows) error {
		var view catalog.TableName
		var query string
		var grants []string
		_, err := pgx.ForEachRow(rows, []any{&view.Schema, &view.Name, &query, &grants}, func() error {
			name := sqlgen.Table(view)
			drop = append(drop, name)
			switch create := createView(name, query); {
			case slices.Contains(altered, name):
			case slices.ContainsFunc(changes, isRename):
				// The query has the old names. Postgres renders it with the new ones once they are in place.
				setting := quote(fmt.Sprint("depot.view_", len(keep)))
				keep = append(keep, fmt.Sprintf("SELECT set_config(%s, pg_get_viewdef(%s::regclass), true)", setting, quote(name)))
				create[0] = "DO " + quote(fmt.Sprintf("BEGIN EXECUTE %s || current_setting(%s); END", quote("CREATE VIEW "+name+" AS "), setting))
				fallthrough
			default:
				restore = append(restore, create...)
			}
			restore = append(restore, grants...)
			return nil
		})
		return err
	})
	err = s.send(ctx, &batch)
	slices.Reverse(drop)
	return keep, drop, restore, err
}

func isRename(c migrate.Change) bool {
	return c.Kind == migrate.RenameSchema || c.Kind == migrate.RenameTable || c.Kind == migrate.RenameColumn
}
