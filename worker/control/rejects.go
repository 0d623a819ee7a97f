package control

import (
	"context"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/txn"
)

// Rejects is the rows that one transaction set aside.
type Rejects struct {
	// Committed is false if the transaction has not succeeded. It then has no rejects.
	Committed bool
	// Each reads them from the database anew, in order. It stops at yield's first error, and gives it.
	Each func(ctx context.Context, yield func(txn.Reject) error) error
}

// Rejects finds a transaction's rejects, and reads none yet. It is false for an id that is not known.
func (c Control) Rejects(ctx context.Context, ref, id string) (rejects Rejects, known bool, err error) {
	dataset, engine, err := c.open(ref)
	if err != nil || !txn.ValidID(id) {
		return rejects, false, err
	}
	state, err := engine.Lookup(ctx, dataset, id)
	_, known = state.Result()
	committed := state.Entry != nil && state.Entry.Result.Status == txn.Succeeded
	return Rejects{Committed: committed, Each: func(ctx context.Context, yield func(txn.Reject) error) error {
		if !committed {
			return nil // Any that are stored are from an expired use of the id.
		}
		return engine.Rejects(ctx, dataset, id, yield)
	}}, known, err
}

// WriteJSON streams {"rejects": [...]}. After an error the document is left open, so that no parser takes it for whole.
func (r Rejects) WriteJSON(ctx context.Context, w io.Writer, options ...jsontext.Options) error {
	encoder := jsontext.NewEncoder(w, append(options, jsontext.AllowInvalidUTF8(true))...)
	if err := writeTokens(encoder, jsontext.BeginObject, jsontext.String("rejects"), jsontext.BeginArray); err != nil {
		return err
	}
	if err := r.Each(ctx, func(reject txn.Reject) error { return json.MarshalEncode(encoder, reject) }); err != nil {
		return err
	}
	return writeTokens(encoder, jsontext.EndArray, jsontext.EndObject)
}

func writeTokens(encoder *jsontext.Encoder, tokens ...jsontext.Token) error {
	for _, token := range tokens {
		if err := encoder.WriteToken(token); err != nil {
			return err
		}
	}
	return nil
}
