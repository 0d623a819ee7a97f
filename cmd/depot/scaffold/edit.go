package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/depot/depot/internal/value"
)

// A package is edited by inserting text. Printing its syntax tree again would lose the user's formatting.

func findSchema(text, schema string) *ast.MappingValueNode {
	file, err := parser.ParseBytes([]byte(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")), 0)
	if err != nil {
		return nil
	}
	for _, document := range file.Docs {
		if entry := entryOf(document.Body, schema); entry != nil {
			return entry
		}
	}
	return nil
}

func entryOf(node ast.Node, key string) *ast.MappingValueNode {
	if mapping, ok := node.(*ast.MappingNode); ok {
		for _, entry := range mapping.Values {
			if entry.Key.GetToken().Value == key {
				return entry
			}
		}
	}
	return nil
}

func withLineEndsOf(text, added string) string {
	if strings.Contains(text, "\r\n") {
		return strings.ReplaceAll(added, "\n", "\r\n")
	}
	return added
}

func endingLine(text string) string {
	if strings.HasSuffix(text, "\n") {
		return text
	}
	return text + withLineEndsOf(text, "\n")
}

func addSchema(text, schema string) string {
	return endingLine(text) + withLineEndsOf(text, "\n"+schema)
}

// addProperties puts them after the schema's last.
func addProperties(text, schema string, properties []value.Field) (string, error) {
	var entries []string
	for _, property := range properties {
		entries = append(entries, renderProperty(property))
	}
	byHand := fmt.Errorf("init cannot add to %s as it is written, with an anchor or an alias, say. Add these properties by hand: %s", schema, strings.Join(entries, ", "))
	parent := findSchema(text, schema)
	if parent == nil || entryOf(parent.Value, "<<") != nil {
		return "", byHand
	}
	if declared := entryOf(parent.Value, "properties"); declared != nil {
		parent = declared
	} else {
		entries = []string{"properties: {" + strings.Join(entries, ", ") + "}"}
	}
	lines := strings.SplitAfter(endingLine(text), "\n")
	key := parent.Key.GetToken().Position
	indent := indentOf(lines[key.Line-1]) + 2
	switch node := parent.Value.(type) {
	case *ast.MappingNode:
		if node.IsFlowStyle {
			if !insertInFlow(lines, node, entries) {
				return "", byHand
			}
			return strings.Join(lines, ""), nil
		}
		indent = indentOf(lines[node.Values[0].Key.GetToken().Position.Line-1])
	case *ast.NullNode:
	default:
		return "", byHand
	}
	margin := strings.Repeat(" ", indent)
	added := withLineEndsOf(text, margin+strings.Join(entries, "\n"+margin)+"\n")
	return strings.Join(slices.Insert(lines, endOfBlock(lines, key.Line-1), added), ""), nil
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// endOfBlock is the line after the last that is indented below the key's.
func endOfBlock(lines []string, key int) (end int) {
	end = key + 1
	for i := end; i < len(lines); i++ {
		switch content := strings.TrimSpace(lines[i]); {
		case content == "":
		case indentOf(lines[i]) > indentOf(lines[key]):
			end = i + 1
		case !strings.HasPrefix(content, "#"):
			return end
		}
	}
	return end
}

// insertInFlow adds entries before the closing brace, and reports whether it found that.
func insertInFlow(lines []string, mapping *ast.MappingNode, entries []string) bool {
	// The brace is found by counting those that follow it on its line.
	number, following := mapping.End.Position.Line, 0
	for next := mapping.End.Next; next != nil && next.Position.Line == number; next = next.Next {
		following += strings.Count(next.Value, "}")
	}
	line := lines[number-1]
	at := len(line)
	for range following + 1 {
		at = strings.LastIndexByte(line[:at], '}')
		if at < 0 {
			return false
		}
	}
	if before := strings.TrimRight(line[:at], " "); before != "" {
		at = len(before)
	}
	previous := mapping.End.Prev
	for previous.Type == token.CommentType {
		previous = previous.Prev
	}
	separator := ""
	if previous.Type != token.MappingStartType {
		separator = " "
		if previous.Type != token.CollectEntryType {
			separator = ", "
		}
	}
	lines[number-1] = line[:at] + separator + strings.Join(entries, ", ") + line[at:]
	return true
}
