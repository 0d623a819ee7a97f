package snowflake

import (
	"maps"
	"reflect"
	"regexp"
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner/migrate"
)

// star finds a * that is not COUNT's. It finds a product too, which costs only a statement.
var star = regexp.MustCompile(`[^(]\*`)

// withStaleViews has the plan replace each view that may select * from a table whose columns change.
// Snowflake expands the * at every query, and refuses the query once that gives other columns than the view has.
func withStaleViews(dataset *catalog.Dataset, deployed migrate.Deployed) migrate.Deployed {
	wanted, last := migrate.ShapeOf(dataset), deployed.Shape
	deployed.Shape = maps.Clone(last)
	changing := map[*catalog.Schema]bool{}
	for _, s := range dataset.Schemas {
		usesChanging := slices.ContainsFunc(s.Uses, func(used *catalog.Schema) bool { return changing[used] })
		changing[s] = usesChanging || s.Owned() && !reflect.DeepEqual(last[s.Name].Properties, wanted[s.Name].Properties)
		if shape, known := last[s.Name]; known && s.Kind == catalog.View && usesChanging && star.MatchString(shape.SQL) {
			shape.SQL = ""
			deployed.Shape[s.Name] = shape
		}
	}
	return deployed
}
