package postgres

import (
	"fmt"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/planner"
)

// dropSessionObjects removes what a procedure can leave in a session, apart from settings. A rollback does not undo all of it.
// A table with deferred checks stays until those have run.
const dropSessionObjects = `DECLARE _statement text; BEGIN
  FOR _statement IN
    SELECT format('CLOSE %I', name) FROM pg_cursors WHERE is_holdable
    UNION ALL SELECT format('DEALLOCATE %I', name) FROM pg_prepared_statements WHERE from_sql
    UNION ALL SELECT format('DROP %s IF EXISTS %s CASCADE', type, identity) FROM pg_depend, pg_identify_object(classid, objid, 0)
      WHERE refclassid = 'pg_namespace'::regclass AND refobjid = pg_my_temp_schema() AND COALESCE(name, '') !~ '^depot_(input|changes)_'
  LOOP BEGIN EXECUTE _statement; EXCEPTION WHEN object_in_use THEN NULL; END; END LOOP;
  UNLISTEN *;
  PERFORM pg_advisory_unlock_all();
END;`

// renderCall runs a procedure, and then puts the session back as it was. EXECUTE takes several statements, discards
// results, and refuses a COMMIT. Only RESET ALL reaches custom settings, and it also drops Depot's and a pooler's.
func renderCall(render syntax, call *planner.Call) string {
	return fmt.Sprintf(`DECLARE
  _settings json := (SELECT json_object_agg(name, setting) FROM pg_settings WHERE source = 'session' AND NOT starts_with(name, 'transaction_'));
BEGIN
EXECUTE %s;
RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL;
PERFORM set_config(key, value, key = ANY ('{%s}')) FROM json_each_text(_settings);
%s
END;
`, dollarQuote(sqlgen.UserSQL(render, call.Procedure, call.Arguments)), localSettings, dropSessionObjects)
}
