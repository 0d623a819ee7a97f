package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Template is a user's SQL, cut at its placeholders, with no comments and no closing semicolon.
type Template []Fragment

// Fragment is one of: plain SQL, a schema's table (@{name}) or an argument's value (${name}).
type Fragment struct {
	Text     string
	Schema   *Schema
	Argument string
}

var (
	dollarTag   = regexp.MustCompile(`^\$(?:[\pL_][\pL\pN_]*)?\$`)
	placeholder = regexp.MustCompile(`[@$]\{[^{}]*\}`)
)

// templateParser follows an engine's comments and quotes, since a placeholder means something else within them.
type templateParser struct {
	engine    Engine
	using     map[string]*Schema
	arguments map[string]bool
	template  Template
	text      strings.Builder // since the last placeholder
}

// parseTemplate refuses an argument inside quotes: its literal would close them, and the value would run as SQL.
func parseTemplate(sql string, engine Engine, using map[string]*Schema, arguments []value.Column) (Template, error) {
	p := &templateParser{engine: engine, using: using, arguments: map[string]bool{}}
	for _, argument := range arguments {
		p.arguments[argument.Name] = true
	}
	for sql != "" {
		length, err := p.token(sql)
		if err != nil {
			return nil, err
		}
		sql = sql[length:]
	}
	last := strings.TrimRight(p.text.String(), "; \t\r\n")
	if last == "" && len(p.template) == 0 {
		return nil, errors.New("it is empty")
	}
	return append(p.template, Fragment{Text: last}), nil
}

// token takes in the start of sql, and says how much.
func (p *templateParser) token(sql string) (length int, err error) {
	starts := func(prefix string) bool { return strings.HasPrefix(sql, prefix) }
	postgres := p.engine == Postgres
	switch {
	case starts("--"), starts("//") && !postgres:
		p.text.WriteByte(' ')
		return span(sql, func(b byte) bool { return b != '\n' && b != '\r' }), nil
	case starts("/*"):
		p.text.WriteByte(' ')
		return commentLength(sql, postgres)
	case starts("@{"), starts("${"):
		return p.placeholder(sql)
	case starts(`"`):
		length = quotedLength(sql, 0, false)
	case starts("'"):
		length = quotedLength(sql, 0, !postgres)
	case postgres && (starts("E'") || starts("e'")):
		length = quotedLength(sql, 1, true)
	case starts("$$"), postgres && starts("$") && dollarTag.MatchString(sql):
		tag := dollarTag.FindString(sql)
		if body, _, closed := strings.Cut(sql[len(tag):], tag); closed {
			length = len(body) + 2*len(tag)
		}
	default:
		length = wordLength(sql)
		p.text.WriteString(sql[:length])
		return length, nil
	}
	if length == 0 {
		return 0, fmt.Errorf("a quote is never closed: %s", txn.Quote(sql))
	}
	return length, p.quoted(sql[:length])
}

func span(text string, within func(byte) bool) (length int) {
	for length < len(text) && within(text[length]) {
		length++
	}
	return length
}

// wordLength takes a name whole, so that neither a$b$ nor date'...' seems to start a quote. Anything else is one byte.
func wordLength(sql string) int {
	letter := func(b byte) bool { return b == '_' || b >= utf8.RuneSelf || 'a' <= b|0x20 && b|0x20 <= 'z' }
	if !letter(sql[0]) {
		return 1
	}
	length := span(sql, func(b byte) bool { return letter(b) || b == '$' || '0' <= b && b <= '9' })
	if strings.HasPrefix(sql[length-1:], "${") {
		length--
	}
	return length
}

// quotedLength is 0 if the quote at open is never closed.
func quotedLength(sql string, open int, backslashEscapes bool) int {
	quote := sql[open]
	for i := open + 1; i < len(sql); i++ {
		switch {
		case sql[i] == '\\' && backslashEscapes, sql[i] == quote && i+1 < len(sql) && sql[i+1] == quote:
			i++
		case sql[i] == quote:
			return i + 1
		}
	}
	return 0
}

func commentLength(sql string, nests bool) (int, error) {
	for i, depth := 2, 1; i+1 < len(sql); i++ {
		pair := sql[i : i+2]
		switch {
		case pair == "*/" && depth == 1:
			return i + 2, nil
		case pair == "*/":
			i, depth = i+1, depth-1
		case pair == "/*" && nests:
			i, depth = i+1, depth+1
		}
	}
	return 0, errors.New("a comment is never closed")
}

func (p *templateParser) add(f Fragment) {
	p.template = append(p.template, Fragment{Text: p.text.String()}, f)
	p.text.Reset()
}

// quoted lets tables through, for nextval('@{ids}') and the bodies of blocks.
func (p *templateParser) quoted(text string) error {
	taken := 0
	for _, found := range placeholder.FindAllStringIndex(text, -1) {
		token := text[found[0]:found[1]]
		name := placeholderName(token)
		switch {
		case token[0] == '$' && p.arguments[name]:
			return fmt.Errorf("%s is inside quotes; it is quoted for you, so write it bare, as in '%%' || %s || '%%'", token, token)
		case token[0] == '@' && p.using[name] != nil:
			p.text.WriteString(text[taken:found[0]])
			p.add(Fragment{Schema: p.using[name]})
			taken = found[1]
		}
	}
	p.text.WriteString(text[taken:])
	return nil
}

func (p *templateParser) placeholder(sql string) (int, error) {
	token := sql[:strings.IndexByte(sql, '}')+1]
	if token == "" {
		return 0, fmt.Errorf("%s has no closing brace", sql[:2])
	}
	name := placeholderName(token)
	switch {
	case token[0] == '@' && p.using[name] != nil:
		p.add(Fragment{Schema: p.using[name]})
	case token[0] == '@':
		return 0, fmt.Errorf("%s is not under using%s", token, suggestKey(name, p.using))
	case p.arguments[name]:
		p.add(Fragment{Argument: name})
	default:
		return 0, fmt.Errorf("%s is not one of the arguments%s", token, suggestKey(name, p.arguments))
	}
	return len(token), nil
}

func placeholderName(token string) string { return strings.TrimSpace(token[2 : len(token)-1]) }
