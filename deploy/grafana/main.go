// Command grafana prints Depot's Grafana dashboard. `make -C deploy dashboard` writes it to depot.json.
package main

import (
	"fmt"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// gridWidth is the number of columns in Grafana's grid.
const gridWidth = 24

const chartsAcross = 3

var datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

func main() {
	text, err := render()
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func render() ([]byte, error) {
	builder := dashboard.NewDashboardBuilder("Depot") //nolint:staticcheck // The newer schema does not load before Grafana 12.
	builder.Uid("depot").Tags([]string{"depot"}).
		Time("now-6h", "now").Refresh("30s").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(filter("job", "Job", "depot_build_info")).
		WithVariable(filter("dataset", "Dataset", `depot_transactions_total{job=~"$job"}`))

	var id uint32
	nextID := func() uint32 { id++; return id }
	for _, q := range questions {
		builder.WithRow(dashboard.NewRowBuilder(q.title).Id(nextID()))
		for _, f := range q.figures {
			builder.WithPanel(f.panel().Id(nextID()).Span(gridWidth / uint32(len(q.figures))).Height(4))
		}
		for _, c := range q.charts {
			builder.WithPanel(c.panel().Id(nextID()).Span(gridWidth / chartsAcross).Height(8))
		}
	}

	built, err := builder.Build()
	if err != nil {
		return nil, err
	}
	// The SDK's types are written for encoding/json.
	text, err := json.Marshal(built, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

// filter is a drop-down of a label's values.
func filter(label, title, series string) *dashboard.QueryVariableBuilder {
	all := dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{String: new("All")},
		Value: dashboard.StringOrArrayOfString{String: new("$__all")},
	}
	return dashboard.NewQueryVariableBuilder(label).Label(title).Datasource(datasource).
		Query(dashboard.StringOrMap{String: new(fmt.Sprintf("label_values(%s, %s)", series, label))}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).IncludeAll(true).AllValue(".*").Current(all)
}

// figure is one number, coloured by whether it needs attention.
type figure struct {
	title, help, unit, query string
	// The colour is first below limit, and then past from there on.
	first, past string
	limit       float64
}

func (f figure) panel() *stat.PanelBuilder {
	steps := []dashboard.Threshold{{Color: f.first}, {Color: f.past, Value: &f.limit}}
	return stat.NewPanelBuilder().Title(f.title).Description(f.help).Unit(f.unit).Datasource(datasource).
		WithTarget(prometheus.NewDataqueryBuilder().RefId("A").Expr(f.query).Instant()).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps)).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdThresholds)).
		ColorMode(common.BigValueColorModeValue).GraphMode(common.BigValueGraphModeNone).
		Orientation(common.VizOrientationAuto).NoValue("-")
}

// question is a row of the dashboard: figures that answer it, and charts that say where and since when.
type question struct {
	title   string
	figures []figure
	charts  []chart
}

// chart is some lines over time.
type chart struct {
	title, help, unit string
	// stacked is for lines that add up to a whole.
	stacked bool
	lines   []line
}

type line struct{ legend, query string }

func (c chart) panel() *timeseries.PanelBuilder {
	panel := timeseries.NewPanelBuilder().Title(c.title).Description(c.help).Unit(c.unit).Min(0).
		Datasource(datasource).NoValue("None").
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdPaletteClassic)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
	for i, l := range c.lines {
		panel.WithTarget(prometheus.NewDataqueryBuilder().RefId(string(rune('A' + i))).Expr(l.query).LegendFormat(l.legend).Range())
	}
	if c.stacked {
		panel.FillOpacity(30).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
	}
	return panel
}
