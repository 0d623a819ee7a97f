package snowflaketest

import (
	"errors"
	"fmt"
)

// Result is a statement's rows, in the spelling of Snowflake's JSON results.
type Result struct {
	Columns []Column    `json:"columns"`
	Rows    [][]*string `json:"rows"`
	// Upload is, for a PUT, the folder that takes its file.
	Upload string `json:"upload"`
}

// Column has a type as the wire names it, such as text or fixed.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Failure is an error of Snowflake's.
type Failure struct {
	Code    int    `json:"code"`
	State   string `json:"state"`
	Message string `json:"message"`
}

func (f *Failure) Error() string { return fmt.Sprintf("%06d (%s): %s", f.Code, f.State, f.Message) }

var errSessionGone = &Failure{Code: 390111, Message: "Session no longer exists. New login required to access the service."}

type loginRequest struct {
	Data struct {
		User          string         `json:"LOGIN_NAME"`
		Authenticator string         `json:"AUTHENTICATOR"`
		Token         string         `json:"TOKEN"`
		Parameters    map[string]any `json:"SESSION_PARAMETERS"`
	} `json:"data"`
}

type queryRequest struct {
	SQL string `json:"sqlText"`
	// Bindings has the keys 1, 2 and so on.
	Bindings map[int]struct {
		Value string `json:"value"`
	} `json:"bindings"`
}

func (r queryRequest) statement(id string) Statement {
	statement := Statement{ID: id, SQL: r.SQL}
	for i := range len(r.Bindings) {
		statement.Bound = append(statement.Bound, r.Bindings[i+1].Value)
	}
	return statement
}

type reply struct {
	Success bool   `json:"success"`
	Code    string `json:"code,omitzero"`
	Message string `json:"message,omitzero"`
	Data    data   `json:"data"`
}

type data struct {
	Token       string `json:"token,omitzero"`
	MasterToken string `json:"masterToken,omitzero"`
	SessionID   int    `json:"sessionId,omitzero"`

	QueryID    string      `json:"queryId,omitzero"`
	State      string      `json:"sqlState,omitzero"`
	ResultPath string      `json:"getResultUrl,omitzero"`
	Format     string      `json:"queryResultFormat,omitzero"`
	Columns    []Column    `json:"rowtype,omitzero"`
	Rows       [][]*string `json:"rowset,omitzero"`
	Total      int         `json:"total,omitzero"`

	Command   string    `json:"command,omitzero"`
	Files     []string  `json:"src_locations,omitzero"`
	Overwrite bool      `json:"overwrite,omitzero"`
	Stage     stageInfo `json:"stageInfo,omitzero"`
}

type stageInfo struct {
	Kind     string `json:"locationType"`
	Location string `json:"location"`
	Address  string `json:"presignedUrl"`
}

func refusal(err error, query string) reply {
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		failure = &Failure{Code: 603, State: "XX000", Message: err.Error()}
	}
	return reply{Code: fmt.Sprintf("%06d", failure.Code), Message: failure.Message, Data: data{QueryID: query, State: failure.State}}
}
