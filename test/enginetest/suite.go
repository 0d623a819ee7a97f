// Package enginetest is the behaviour that every engine must have. It drives an engine through the runner,
// as production does, and looks only at results and rows.
package enginetest

import (
	"testing"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
)

// Backend is a database to run the suite on. Each test makes datasets with names of their own in it, and drops them.
type Backend struct {
	Executor catalog.Executor
	Connect  func(*catalog.Executor) (dialect.Engine, error)
	// Exec runs one statement of plain SQL, as someone other than Depot would.
	Exec func(t *testing.T, sql string)
	// Application opens a connection that stays open, and Blocked counts those that wait for a lock. Both may be nil.
	Application func(t *testing.T) Session
	Blocked     func(t *testing.T) int
	// Transactions is how many random ones are held against the model, for each kind of source.
	Transactions int
	// Steady, if set, takes out of golden SQL what differs from run to run.
	Steady func(sql string) string
}

// Session runs a statement, and reports whether it changed a row.
type Session func(sql string) (wrote bool)

// Run runs the whole suite.
func Run(t *testing.T, backend Backend) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, Backend)
	}{
		{"Model", testModel},
		{"Application", testApplication},
		{"LatestWinsBesideAnApplication", testLatestWinsBesideAnApplication},
		{"RollupBesideAnApplication", testRollupBesideAnApplication},
		{"RevertBesideAnApplication", testRevertBesideAnApplication},
		{"AllOrNothing", testAllOrNothing},
		{"Guards", testGuards},
		{"DeleteMissing", testDeleteMissing},
		{"EveryErrorAtOnce", testEveryErrorAtOnce},
		{"Rejects", testRejects},
		{"RejectsFromEverySource", testRejectsFromEverySource},
		{"RejectsInBulk", testRejectsInBulk},
		{"RejectsInLateFile", testRejectsInLateFile},
		{"RejectsZeroDivisor", testRejectsZeroDivisor},
		{"RowWithNoIDHasNoSay", testRowWithNoIDHasNoSay},
		{"ErrorPlaces", testErrorPlaces},
		{"AbandonedStatusRows", testAbandonedStatusRows},
		{"Checks", testChecks},
		{"DryRun", testDryRun},
		{"OrderModel", testOrderModel},
		{"Order", testOrder},
		{"DeletionRefusesATypeThatItDoesNotFit", testDeletionRefusesATypeThatItDoesNotFit},
		{"OrderThatChanges", testOrderThatChanges},
		{"DeletionMarks", testDeletionMarks},
		{"HistoryCursor", testHistoryCursor},
		{"CursorErasesThroughAMappingThatOnlyRespells", testCursorErasesThroughAMappingThatOnlyRespells},
		{"CursorBetweenWrites", testCursorBetweenWrites},
		{"CursorLeavesOutDeletionsThatWouldMislead", testCursorLeavesOutDeletionsThatWouldMislead},
		{"Revert", testRevert},
		{"Erase", testErase},
		{"DMS", testDMS},
		{"SequenceModel", testSequenceModel},
		{"SequenceGuards", testSequenceGuards},
		{"LastPatchInSequence", testLastPatchInSequence},
		{"SequenceOfChangeLogs", testSequenceOfChangeLogs},
		{"SeveralSchemas", testSeveralSchemas},
		{"QueriesViewsProcedures", testQueriesViewsProcedures},
		{"Export", testExport},
		{"Types", testTypes},
		{"BytesAndArrays", testBytesAndArrays},
		{"InfiniteDates", testInfiniteDates},
		{"ValueOptions", testValueOptions},
		{"RoundModel", testRoundModel},
		{"AwkwardText", testAwkwardText},
		{"Conversions", testConversions},
		{"TableSources", testTableSources},
		{"Drift", testDrift},
		{"RestOfEveryLength", testRestOfEveryLength},
		{"OtherPlacesForValues", testOtherPlacesForValues},
		{"Ids", testIDs},
		{"Expressions", testExpressions},
		{"BoundTable", testBoundTable},
		{"Idempotency", testIdempotency},
		{"Race", testRace},
		{"Retention", testRetention},
		{"HistoryRetention", testHistoryRetention},
		{"FileCursor", testFileCursor},
		{"FileCursorShared", testFileCursorShared},
		{"FileCursorRace", testFileCursorRace},
		{"StatusStore", testStatusStore},
		{"Search", testSearch},
		{"LastLoads", testLastLoads},
		{"Cursor", testCursor},
		{"Migration", testMigration},
		{"RefusedMigrations", testRefusedMigrations},
		{"Renames", testRenames},
		{"PropertyThatReturns", testPropertyThatReturns},
		{"TypeChanges", testTypeChanges},
		{"DeployChecksEveryDataset", testDeployChecksEveryDataset},
		{"AlteredTables", testAlteredTables},
		{"RollingUpgrade", testRollingUpgrade},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, backend) })
	}
}
