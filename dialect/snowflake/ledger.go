package snowflake

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Blocks only insert into the ledger, which takes no lock, so Amend and Prune never wait for a long one.
// Of an id's rows, the one with the highest TURN stands. A row with no ID only shows that its TURN was committed.

// selectEntries selects the rows that stand for the ids, which are a list of literals.
func selectEntries(dataset *catalog.Dataset, ids string) string {
	return "SELECT * FROM " + own(dataset, ledgerTable) + " WHERE ID IN (" + ids + ") QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY TURN DESC) = 1"
}

// isFinalFor is Entry.IsFinalFor, of the ledger row that has the alias.
func isFinalFor(alias, message string, cutoff time.Time) string {
	return fmt.Sprintf("(%[1]s.FINISHED_AT >= %[2]s OR %[1]s.FOLLOW_UP IS NOT NULL) AND (%[1]s.STATUS = '%[3]s' OR %[1]s.MESSAGE = %[4]s)",
		alias, timeLiteral(cutoff), txn.Succeeded, quote(message))
}

func timeLiteral(t time.Time) string {
	return syntax{}.Literal(value.Of(value.Datetime), value.Value{State: value.Present, Int: t.UnixMicro()})
}

func asISO(sql string) string { return asText(sql, value.Datetime) }

// storedEntry is a ledger row as entryJSON renders it.
type storedEntry struct {
	Message     string `json:"message"`
	Fingerprint string `json:"fingerprint"`
	Result      string `json:"result"`
	PostCommit  string `json:"followUp"`
	Revision    int    `json:"revision"`
	Brief       bool   `json:"brief"`
	// Counts is set while Result is still the draft that was sent with the block.
	Counts *string   `json:"counts"`
	At     time.Time `json:"at"`
}

func entryJSON(alias string) string {
	return fmt.Sprintf("TO_JSON(OBJECT_CONSTRUCT('message', %[1]s.MESSAGE, 'fingerprint', %[1]s.FINGERPRINT, 'result', %[1]s.RESULT, "+
		"'followUp', %[1]s.FOLLOW_UP,\n    'revision', %[1]s.REVISION, 'brief', %[1]s.BRIEF, 'counts', %[1]s.COUNTS, 'at', %[2]s))", alias, asISO(alias+".FINISHED_AT"))
}

func decodeEntry(text string) (entry dialect.Entry, err error) {
	var row storedEntry
	if err := json.Unmarshal([]byte(text), &row); err != nil {
		return entry, dialect.Unreadable(err)
	}
	entry = dialect.Entry{Message: row.Message, Fingerprint: row.Fingerprint, Revision: row.Revision, Brief: row.Brief}
	if row.PostCommit != "" {
		entry.PostCommit = jsontext.Value(row.PostCommit)
	}
	if err := json.Unmarshal([]byte(row.Result), &entry.Result); err != nil || row.Counts == nil {
		return entry, dialect.Unreadable(err)
	}
	return entry, complete(&entry.Result, *row.Counts, row.At)
}

// complete adds to a draft what only its block knew: each write's counts, and the time.
func complete(result *txn.Result, counts string, at time.Time) error {
	var writes []txn.Counts
	for numbers := strings.Fields(counts); len(numbers) > 0; {
		var c txn.Counts
		n := min(len(numbers), notFoundRows)
		_, err := fmt.Sscan(strings.Join(numbers[:n], " "), &c.Inserted, &c.Updated, &c.Deleted, &c.Unchanged, &c.NotFound)
		numbers = numbers[n:]
		if err == nil && len(numbers) > 0 && strings.HasPrefix(numbers[0], rejectedPrefix) {
			c.Rejected, err = strconv.ParseInt(strings.TrimPrefix(numbers[0], rejectedPrefix), 10, 64)
			numbers = numbers[1:]
		}
		if err != nil {
			return dialect.Unreadable(err)
		}
		writes = append(writes, c)
	}
	result.Count(writes)
	result.FinishedAt = at.Truncate(time.Millisecond)
	return nil
}

// encodeResult gives the text of RESULT. A VARIANT would reorder a context's keys.
func encodeResult(entry dialect.Entry) (string, error) {
	entry.Result.Replayed = false
	encoded, err := json.Marshal(entry.Result, json.Deterministic(true))
	return string(encoded), dialect.Unreadable(err)
}

// entryColumns is the columns of the ledger that are bound, since a result may quote a row's values.
var entryColumns = []value.Column{
	{Name: "ID", Type: value.Of(value.String)}, {Name: "STATUS", Type: value.Of(value.String)}, {Name: "MESSAGE", Type: value.Of(value.String)},
	{Name: "FINGERPRINT", Type: value.Of(value.String)}, {Name: "RESULT", Type: value.Of(value.String)}, {Name: "FOLLOW_UP", Type: value.Of(value.String)},
	{Name: "BRIEF", Type: value.Of(value.String)}, {Name: "FINISHED_AT", Type: value.Of(value.Datetime)},
}

// entryRow leaves FINISHED_AT null in a draft, which its block completes.
func entryRow(entry dialect.Entry, isDraft bool) (*value.Row, error) {
	result, err := encodeResult(entry)
	postCommit, at := value.Value{State: value.Null}, value.Value{State: value.Null}
	if entry.PostCommit != nil {
		postCommit = textValue(string(entry.PostCommit))
	}
	if !isDraft {
		at = value.Value{State: value.Present, Int: entry.Result.FinishedAt.UnixMicro()}
	}
	return &value.Row{Values: []value.Value{
		textValue(entry.Result.ID), textValue(string(entry.Result.Status)), textValue(entry.Message), textValue(entry.Fingerprint),
		textValue(result), postCommit, textValue(strconv.FormatBool(entry.Brief)), at,
	}}, err
}

// insertEntries gives each draft its member's part of the variable counts.
func (b block) insertEntries() string {
	var counts strings.Builder
	for i, m := range b.members {
		fmt.Fprintf(&counts, "\n    WHEN %s THEN %d", m.id(), i+1)
	}
	return fmt.Sprintf(`INSERT INTO %s (TURN, ID, STATUS, MESSAGE, FINGERPRINT, RESULT, FOLLOW_UP, BRIEF, REVISION, FINISHED_AT, COUNTS)
SELECT %s, e.ID, e.STATUS, e.MESSAGE, e.FINGERPRINT, e.RESULT, e.FOLLOW_UP, e.BRIEF = 'true', 0, COALESCE(e.FINISHED_AT, %s),
  IFF(e.FINISHED_AT IS NULL, SPLIT_PART(:counts, %s, CASE e.ID%s END), NULL)
FROM (
%s
) AS e;
`, own(b.dataset, ledgerTable), currentTurn(b.dataset), blockTime, quote(countsSeparator), counts.String(),
		b.bound.selectInputs(entryColumns, sqlgen.Each(b.members, func(m *member) int { return m.entry })...))
}

// Record implements dialect.Ledger.
func (e *Engine) Record(ctx context.Context, dataset *catalog.Dataset, entry dialect.Entry, cutoff time.Time) (dialect.Entry, error) {
	entries, err := e.apply(ctx, dataset, []*dialect.Job{{Entry: entry, Cutoff: cutoff}})
	if err != nil {
		return entry, err
	}
	return entries[0], nil
}

// together makes statements one transaction. If one fails, borrow ends the session, which rolls back.
func together(statements ...string) string {
	return "BEGIN\nBEGIN TRANSACTION;\n" + strings.Join(statements, ";\n") + ";\nCOMMIT;\nEND;"
}

// Amend implements dialect.Ledger. With the post-commit work go the rows that were held for it.
func (e *Engine) Amend(ctx context.Context, dataset *catalog.Dataset, entry dialect.Entry) (dialect.Entry, error) {
	result, err := encodeResult(entry)
	if err != nil {
		return entry, err
	}
	id := quote(entry.Result.ID)
	update := fmt.Sprintf("UPDATE %s SET RESULT = ?, COUNTS = NULL, FOLLOW_UP = NULLIF(?, ''), REVISION = REVISION + 1\n"+
		"WHERE ID = %s AND MESSAGE = %s AND REVISION = %d", own(dataset, ledgerTable), id, quote(entry.Message), entry.Revision)
	var rows [][]string
	err = e.borrow(ctx, dataset.SQLName, func(ctx context.Context, s *session) error {
		_, err = s.texts(ctx, update, result, string(entry.PostCommit))
		if err == nil && entry.PostCommit == nil {
			err = s.exec(ctx, deleteHeld(dataset))
		}
		if err == nil {
			// Only this session is sure to see the change at once.
			rows, err = s.texts(ctx, "SELECT "+entryJSON("e")+" FROM ("+selectEntries(dataset, id)+") AS e")
		}
		return err
	})
	if err != nil {
		return entry, ownTableError(dataset, err)
	} else if len(rows) == 0 {
		return entry, txn.Transient(txn.Conflict, errors.New("the session cannot yet see the transaction's entry"))
	}
	return decodeEntry(rows[0][0])
}

// deleteHeld removes the rows of every export that has ended, also of one whose worker stopped before it could.
func deleteHeld(dataset *catalog.Dataset) string {
	return fmt.Sprintf("DELETE FROM %s WHERE TURN IN (SELECT TURN FROM %s WHERE ID IS NOT NULL AND FOLLOW_UP IS NULL)",
		own(dataset, heldTable), own(dataset, ledgerTable))
}

// Unfinished implements dialect.Ledger.
func (e *Engine) Unfinished(ctx context.Context, dataset *catalog.Dataset) ([]string, error) {
	rows, err := e.briefly(ctx, dataset, "SELECT ID FROM "+own(dataset, ledgerTable)+" WHERE FOLLOW_UP IS NOT NULL")
	return sqlgen.Each(rows, func(row []string) string { return row[0] }), err
}

// Prune implements dialect.Ledger. The gate needs the last TURN, so that row is only made blank.
func (e *Engine) Prune(ctx context.Context, dataset *catalog.Dataset, cutoff time.Time) error {
	ledger, expired := own(dataset, ledgerTable), "FINISHED_AT < "+timeLiteral(cutoff)+" AND FOLLOW_UP IS NULL"
	_, err := e.briefly(ctx, dataset, together(append(pruneLoads(dataset),
		deleteHeld(dataset),
		fmt.Sprintf("DELETE FROM %s WHERE TURN IN (SELECT TURN FROM %s WHERE %s)", own(dataset, rejectsTable), ledger, expired),
		fmt.Sprintf("DELETE FROM %s WHERE %s AND TURN < (SELECT MAX(TURN) FROM %[1]s)", ledger, expired),
		fmt.Sprintf("UPDATE %s SET ID = NULL, MESSAGE = NULL, RESULT = NULL WHERE %s AND ID IS NOT NULL", ledger, expired),
		pruneStatus(dataset, cutoff),
	)...))
	return err
}
