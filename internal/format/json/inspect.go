package json

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/value"
)

const (
	// inspectedDepth is how many objects and arrays deep a summary goes.
	inspectedDepth = 10
	// rowsDepth is how many keys deep the array of rows is looked for.
	rowsDepth = 3
)

// summary describes all the values at one place in a file.
type summary struct {
	// objects and others count the values. Null is neither.
	objects, others int
	keys            []string
	members         map[string]*summary
	// elements is nil unless a value was an array.
	elements *summary
}

func inspect(in *codec.Input, spec codec.Spec) (outline codec.Outline, err error) {
	text, err := in.Text(spec)
	if err != nil {
		return outline, err
	}
	top, decoder := &summary{}, newInput(text).decoder
	for err == nil { // reading the rows reports what is malformed
		err = top.add(decoder, inspectedDepth)
	}
	rows := top
	switch {
	case spec.Options.Rows != "":
		rows = top.rowsAt(spec.Options.Rows)
	case top.elements != nil:
		rows = top.elements
	case top.objects == 1 && top.members["id"] == nil: // an object with an id is itself a row
		outline.Rows, _ = top.longestArray(rowsDepth)
	}
	for _, key := range rows.keys {
		outline.Columns = append(outline.Columns, value.Column{Name: key, Type: value.Of(value.Any)})
	}
	outline.Members = map[string][]string{}
	rows.listMembers("", outline.Members)
	return outline, nil
}

// add streams the next value, which may be a document of any size.
func (s *summary) add(decoder *jsontext.Decoder, depth int) error {
	kind := decoder.PeekKind()
	if kind == '{' && depth > 0 {
		s.objects++
	} else if kind != 'n' {
		s.others++
	}
	if depth == 0 || kind != '{' && kind != '[' {
		return decoder.SkipValue()
	}
	if kind == '[' && s.elements == nil {
		s.elements = &summary{}
	}
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		if kind == '[' {
			err = s.elements.add(decoder, depth-1)
		} else {
			err = s.addMember(decoder, depth-1)
		}
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

func (s *summary) addMember(decoder *jsontext.Decoder, depth int) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	key := token.String()
	if s.members[key] == nil {
		if len(s.keys) > codec.MaxInspected {
			return decoder.SkipValue()
		}
		if s.members == nil {
			s.members = map[string]*summary{}
		}
		s.keys, s.members[key] = append(s.keys, key), &summary{}
	}
	return s.members[key].add(decoder, depth)
}

// rowsAt is empty if the path leads to no array.
func (s *summary) rowsAt(path string) *summary {
	if whole := s.members[path]; whole != nil && whole.elements != nil {
		return whole.elements
	}
	if first, below, ok := strings.Cut(path, "."); ok && s.members[first] != nil {
		return s.members[first].rowsAt(below)
	}
	return &summary{}
}

// longestArray finds the array with the most objects.
func (s *summary) longestArray(depth int) (path string, most int) {
	for _, key := range s.keys {
		member := s.members[key]
		if member.elements != nil && member.elements.objects > most {
			path, most = key, member.elements.objects
		} else if depth > 1 && !strings.Contains(key, ".") {
			if below, count := member.longestArray(depth - 1); count > most {
				path, most = key+"."+below, count
			}
		}
	}
	return path, most
}

func (s *summary) listMembers(prefix string, into map[string][]string) {
	for _, key := range s.keys {
		if member := s.members[key]; member.others == 0 && len(member.keys) > 0 && key != "" && !strings.Contains(key, ".") {
			into[prefix+key] = member.keys
			member.listMembers(prefix+key+".", into)
		}
	}
}
