package txn

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Fingerprint is equal for two requests with the same actions, whatever their spacing and key order.
// The ledger stores it, so it must not change between releases.
func (r *Request) Fingerprint() (string, error) {
	text, err := sortedJSON(r.Actions...)
	return digest(text), err
}

func sortedJSON(actions ...Action) (jsontext.Value, error) {
	text, err := json.Marshal(actions)
	if err != nil {
		return nil, err
	}
	// Not Canonicalize, which would pass numbers through a float. Marshal has already refused repeated names.
	sorted := jsontext.Value(text)
	err = sorted.Format(jsontext.ReorderRawObjects(true), jsontext.AllowDuplicateNames(true))
	return sorted, err
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// Fingerprinter gives the Fingerprint of requests that have one action, and differ only in its data. It reads the data once, and not twice.
type Fingerprinter struct{ before, after []byte }

// NewFingerprinter ignores the action's own data.
func NewFingerprinter(action Action) (Fingerprinter, error) {
	action.Data = jsontext.Value("0")
	zero, err := sortedJSON(action)
	action.Data = jsontext.Value("1")
	one, otherErr := sortedJSON(action)
	if err := errors.Join(err, otherErr); err != nil {
		return Fingerprinter{}, err
	}
	at := 0
	for zero[at] == one[at] {
		at++
	}
	return Fingerprinter{zero[:at], zero[at+1:]}, nil
}

// Of takes data that Parse has accepted.
func (f Fingerprinter) Of(data jsontext.Value) (string, error) {
	text := append(make([]byte, 0, len(f.before)+len(data)+len(f.after)), f.before...)
	text, err := jsontext.AppendFormat(text, data, jsontext.ReorderRawObjects(true), jsontext.AllowDuplicateNames(true))
	return digest(append(text, f.after...)), err
}
