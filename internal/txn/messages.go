package txn

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json"
)

const longestQuote = 200

// Quote shows a user's text in a message, cut short if it is long.
func Quote(text string) string {
	if len(text) > longestQuote {
		return strconv.Quote(strings.ToValidUTF8(text[:longestQuote], "")) + "..."
	}
	return strconv.Quote(text)
}

// Suggest is the end of a message about an unknown name: "; did you mean ...?" with the nearest of
// the known ones, or nothing if there are none.
func Suggest(name string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	candidate, _ := nearest(name, known)
	return "; did you mean " + strconv.Quote(candidate) + "?"
}

func nearest(name string, known []string) (best string, least int) {
	name = strings.ToLower(name[:min(len(name), longestQuote)])
	for i, candidate := range known {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if i == 0 || distance < least {
			best, least = candidate, distance
		}
	}
	return best, least
}

// Mismatch describes a decoding error for someone who knows JSON or YAML, and not Go's types.
func Mismatch(err *json.SemanticError) string {
	path := cmp.Or(strings.TrimPrefix(string(err.JSONPointer), "/"), "it")
	switch {
	case errors.Is(err.Err, json.ErrUnknownName):
		return unknownField(err.JSONPointer.LastToken(), fieldNames(err.GoType))
	case err.Err != nil && !errors.Is(err.Err, errors.ErrUnsupported) && !isNumber(err.GoType) && (err.JSONKind == '"' || err.GoType.Kind() != reflect.String):
		return fmt.Sprintf("%s: %v", path, err.Err)
	}
	return fmt.Sprintf("%s must be %s", path, jsonKindOf(err.GoType))
}

// unknownField lists the fields where none is near, since the name then belongs somewhere else.
func unknownField(name string, known []string) string {
	_, distance := nearest(name, known)
	if 3*distance > len(name)+2 {
		return fmt.Sprintf("unknown field %s; the fields here are %s", Quote(name), strings.Join(known, ", "))
	}
	return "unknown field " + Quote(name) + Suggest(name, known)
}

func fieldNames(of reflect.Type) []string {
	var names []string
	if of.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(of) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name != "" && name != "-" {
				names = append(names, name)
			}
		}
	}
	return names
}

func isNumber(of reflect.Type) bool { return strings.HasSuffix(jsonKindOf(of), "number") }

func jsonKindOf(of reflect.Type) string {
	if of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	//exhaustive:ignore Depot decodes into no other kinds of scalar.
	switch of.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}
