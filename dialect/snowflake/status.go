package snowflake

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// Every write locks the status table for about a second, so a report that says nothing new is written only now and then.
const (
	renewSeconds = 15
	lapseSeconds = 60
)

// storedStatus is a row of the status table as selectStates renders it.
type storedStatus struct {
	Message   string `json:"message"`
	State     string `json:"state"`
	Announced bool   `json:"announced"`
	Cancel    bool   `json:"cancel"`
	// Age is the seconds since the last report, if there was one.
	Age *int `json:"age"`
}

// idState has what Report needs beside a dialect.IDState.
type idState struct {
	dialect.IDState
	stored storedStatus
}

func (s idState) finished() bool {
	return s.Entry != nil && s.Entry.Result.Status == txn.Succeeded && s.Entry.PostCommit == nil
}

// selectStates is one statement, so that it sees a commit trade the status row for the entry either whole or not at all.
func selectStates(dataset *catalog.Dataset, ids []string) string {
	return fmt.Sprintf(`SELECT e.ID, %s, NULL FROM (%s) AS e
UNION ALL
SELECT ID, NULL, TO_JSON(OBJECT_CONSTRUCT('message', MESSAGE, 'state', STATE, 'announced', ANNOUNCED, 'cancel', CANCEL,
    'age', DATEDIFF('second', REPORTED_AT, SYSDATE())))
FROM %s WHERE ID IN (%s)`, entryJSON("e"), selectEntries(dataset, quoteAll(ids)), own(dataset, statusTable), quoteAll(ids))
}

func decodeStates(rows [][]string) (map[string]idState, error) {
	found := map[string]idState{}
	for _, row := range rows {
		id, s := row[0], found[row[0]]
		if row[1] != "" {
			entry, err := decodeEntry(row[1])
			if err != nil {
				return nil, err
			}
			s.Entry = &entry
		} else if err := s.decodeStatus(id, row[2]); err != nil {
			return nil, dialect.Unreadable(err)
		}
		found[id] = s
	}
	return found, nil
}

func (s *idState) decodeStatus(id, text string) error {
	s.stored = storedStatus{}
	if err := json.Unmarshal([]byte(text), &s.stored); err != nil {
		return err
	}
	m := s.stored
	s.Row = &dialect.StatusRow{Announced: m.Announced, Cancel: m.Cancel, Lapsed: m.Age == nil || *m.Age > lapseSeconds}
	s.Row.Message, s.Row.State.ID = m.Message, id
	if m.State == "" {
		return nil
	}
	return s.Row.DecodeState([]byte(m.State))
}

func (e *Engine) states(ctx context.Context, dataset *catalog.Dataset, ids ...string) (map[string]idState, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := e.briefly(ctx, dataset, selectStates(dataset, ids))
	if err != nil {
		return nil, err
	}
	return decodeStates(rows)
}

// Lookup implements dialect.StatusStore.
func (e *Engine) Lookup(ctx context.Context, dataset *catalog.Dataset, id string) (dialect.IDState, error) {
	found, err := e.states(ctx, dataset, id)
	return found[id].IDState, err
}

// Recent implements dialect.StatusStore.
func (e *Engine) Recent(ctx context.Context, dataset *catalog.Dataset, query dialect.RecentQuery) ([]dialect.IDState, error) {
	entries, statusRows := "ID IS NOT NULL", "TRUE"
	if status := query.Status; status != "" && status.Final() {
		entries, statusRows = entries+" AND STATUS = "+quote(string(status)), "FALSE"
	} else if status != "" {
		entries += " AND FOLLOW_UP IS NOT NULL"
	}
	for _, text := range query.Texts {
		entries, statusRows = entries+" AND CONTAINS(RESULT, "+quote(text)+")", statusRows+" AND CONTAINS(STATE, "+quote(text)+")"
	}
	rows, err := e.briefly(ctx, dataset, fmt.Sprintf(`SELECT ID FROM (
  SELECT ID, FINISHED_AT AS TOUCHED_AT FROM %s WHERE %s UNION ALL SELECT ID, TOUCHED_AT FROM %s WHERE %s
) AS touched WHERE TOUCHED_AT >= %s GROUP BY ID ORDER BY MAX(TOUCHED_AT) DESC, ID LIMIT %d`,
		own(dataset, ledgerTable), entries, own(dataset, statusTable), statusRows, timeLiteral(query.Since), query.Limit))
	if err != nil {
		return nil, err
	}
	ids := sqlgen.Each(rows, func(row []string) string { return row[0] })
	found, err := e.states(ctx, dataset, ids...)
	return sqlgen.Each(ids, func(id string) dialect.IDState { return found[id].IDState }), err
}

// Announce implements dialect.StatusStore.
func (e *Engine) Announce(ctx context.Context, dataset *catalog.Dataset, request txn.Request) error {
	state, err := dialect.PendingState(request)
	if err != nil {
		return err
	}
	return e.setFlag(ctx, dataset, request.ID, "ANNOUNCED", quote(string(state)))
}

// Cancel implements dialect.StatusStore.
func (e *Engine) Cancel(ctx context.Context, dataset *catalog.Dataset, id string) error {
	return e.setFlag(ctx, dataset, id, "CANCEL", "NULL")
}

// setFlag sets a flag. state is a literal for a status row that no worker reports.
func (e *Engine) setFlag(ctx context.Context, dataset *catalog.Dataset, id, flag, state string) error {
	found, err := e.states(ctx, dataset, id)
	if err != nil || found[id].finished() {
		return err
	}
	if row := found[id].Row; row != nil && !row.Lapsed {
		state = "NULL"
	}
	_, err = e.briefly(ctx, dataset, fmt.Sprintf(`MERGE INTO %s AS m USING (SELECT %s AS ID) AS a ON m.ID = a.ID
WHEN MATCHED THEN UPDATE SET %s = TRUE, TOUCHED_AT = SYSDATE(), STATE = COALESCE(%s, m.STATE)
WHEN NOT MATCHED THEN INSERT (ID, %[3]s, TOUCHED_AT, STATE) VALUES (a.ID, TRUE, SYSDATE(), %[4]s)`, own(dataset, statusTable), quote(id), flag, state))
	return err
}

func pruneStatus(dataset *catalog.Dataset, cutoff time.Time) string {
	return fmt.Sprintf(`DELETE FROM %s WHERE TOUCHED_AT < %s OR NOT COALESCE(CANCEL, FALSE) AND DATEDIFF('second', TOUCHED_AT, SYSDATE()) >
  CASE WHEN REPORTED_AT IS NULL THEN %.0f WHEN CONTAINS(STATE, %s) THEN %.0f END`, own(dataset, statusTable), timeLiteral(cutoff),
		dialect.UndeliveredAfter.Seconds(), quote(dialect.NoClaimsJSON), dialect.AbandonedAfter.Seconds())
}

// Withdraw implements dialect.StatusStore.
func (e *Engine) Withdraw(ctx context.Context, dataset *catalog.Dataset, id string) error {
	_, err := e.briefly(ctx, dataset, "DELETE FROM "+own(dataset, statusTable)+" WHERE ID = "+quote(id)+" AND MESSAGE = '' AND NOT CANCEL")
	return err
}

// Report implements dialect.StatusStore. Of two workers that have one id, the first keeps the status row while it reports.
func (e *Engine) Report(ctx context.Context, dataset *catalog.Dataset, running []dialect.Heartbeat) (cancelled []string, err error) {
	ids := sqlgen.Each(running, func(a dialect.Heartbeat) string { return a.State.ID })
	found, err := e.states(ctx, dataset, ids...)
	if err != nil {
		return nil, err
	}
	var changed []string
	for i, heartbeat := range running {
		s := found[ids[i]]
		if slices.Index(ids, ids[i]) < i {
			continue
		} else if s.stored.Cancel {
			cancelled = append(cancelled, ids[i])
		}
		state, err := heartbeat.EncodeState()
		if err != nil {
			return nil, err
		}
		live := s.Row != nil && !s.Row.Lapsed
		taken := live && s.Row.State.Worker != heartbeat.State.Worker
		known := live && s.Row.Message == heartbeat.Message && s.stored.State == string(state) && *s.stored.Age < renewSeconds
		if !s.finished() && !taken && !known {
			changed = append(changed, "("+quoteAll([]string{ids[i], heartbeat.Message, string(state)})+")")
		}
	}
	if len(changed) > 0 {
		_, err = e.briefly(ctx, dataset, fmt.Sprintf(`MERGE INTO %s AS m
USING (SELECT * FROM (VALUES %s) AS v (ID, MESSAGE, STATE)) AS a ON m.ID = a.ID
WHEN MATCHED THEN UPDATE SET MESSAGE = a.MESSAGE, STATE = a.STATE, REPORTED_AT = SYSDATE(), TOUCHED_AT = SYSDATE()
WHEN NOT MATCHED THEN INSERT (ID, MESSAGE, STATE, REPORTED_AT, TOUCHED_AT) VALUES (a.ID, a.MESSAGE, a.STATE, SYSDATE(), SYSDATE())`,
			own(dataset, statusTable), strings.Join(changed, ", ")))
	}
	return cancelled, err
}
