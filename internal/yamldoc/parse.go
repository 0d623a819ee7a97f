package yamldoc

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// The parser miscounts lines that end in CR LF.
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	opens    = map[token.Type]int{token.SequenceStartType: 1, token.MappingStartType: 1, token.SequenceEndType: -1, token.MappingEndType: -1}
	// variableInFlow finds {dsn: ${URL}}, where YAML takes the variable's braces for its own.
	variableInFlow = regexp.MustCompile(`[\[{,:]\s*[^\s"'\[{,]*\$\{`)
)

// parse gives the body of a file's one document, or nil if it has none.
func parse(content []byte, root Place) (ast.Node, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, root.Errorf("%v", err)
	}
	text := lineEnds.Replace(string(decoded))
	lines := strings.Split(text, "\n")
	i := slices.IndexFunc(lines, func(line string) bool { return !utf8.ValidString(line) })
	if i >= 0 {
		return nil, &Error{root.file, i + 1, "the text is not valid UTF-8: save the file in that encoding"}
	}
	tokens := lexer.Tokenize(text)
	line := lineTooDeep(tokens)
	if line > 0 {
		return nil, &Error{root.file, line, "the file is nested too deeply"}
	}
	documents, err := parseInPieces(tokens)
	// The library's own text quotes the lines around the mistake, and they may hold a password.
	syntax, ok := errors.AsType[yaml.Error](err)
	if ok && syntax.GetToken() != nil {
		line, message := syntax.GetToken().Position.Line, syntax.GetMessage()
		if line >= 1 && line <= len(lines) && variableInFlow.MatchString(lines[line-1]) {
			message += `; between braces or brackets, a variable needs quotes: "${NAME}"`
		}
		return nil, &Error{root.file, line, message}
	} else if err != nil {
		return nil, root.Errorf("%v", err)
	}
	switch len(documents) {
	case 0:
		return nil, nil
	case 1:
		return documents[0], nil
	}
	return nil, &Error{root.file, lineOf(documents[1]), "a file holds one document: remove the --- above this line"}
}

// parseInPieces gives each document's body. The parser's time grows with the square of a mapping's keys, and
// a package is one mapping, so it gets a few hundred at a time.
func parseInPieces(tokens token.Tokens) (bodies []ast.Node, err error) {
	for len(tokens) > 0 {
		piece := tokens[:pieceLength(tokens)]
		tokens = tokens[len(piece):]
		file, err := parser.Parse(piece, 0)
		if err != nil {
			return nil, err
		}
		for i, document := range file.Docs {
			more, ok := document.Body.(*ast.MappingNode)
			if ok && i == 0 && len(bodies) > 0 {
				if mapping, ok := bodies[len(bodies)-1].(*ast.MappingNode); ok {
					mapping.Values = append(mapping.Values, more.Values...)
					continue
				}
			}
			if document.Body != nil && document.Body.Type() != ast.DirectiveType {
				bodies = append(bodies, document.Body)
			}
		}
	}
	return bodies, nil
}

func pieceLength(tokens token.Tokens) int {
	keys, brackets := 0, 0
	for i, t := range tokens {
		brackets += opens[t.Type]
		if t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType {
			keys = 0
		} else if brackets == 0 && t.Position.Column == 1 && t.NextType() == token.MappingValueType && t.Next.Position.Line == t.Position.Line {
			keys++
			if keys > 200 {
				return i
			}
		}
	}
	return len(tokens)
}

// lineTooDeep comes before the parser, whose memory grows with the square of the depth. It is 0 if all is well.
func lineTooDeep(tokens token.Tokens) int {
	brackets := 0
	for _, t := range tokens {
		brackets += opens[t.Type]
		if brackets > deepest || t.Type == token.SequenceEntryType && t.Position.Column > 8*deepest {
			return t.Position.Line
		}
	}
	return 0
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }
