// Package docs_test holds the manual to the product.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// fence finds a fenced block, and gives its language, its tag and its text.
var fence = regexp.MustCompile("(?ms)^ *```(\\w*) *(\\w*)\n(.*?)^ *```$")

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func pages() []string {
	return slices.Concat(must(filepath.Glob("../*.md")), must(filepath.Glob("*.md")), must(filepath.Glob("*/*.md")))
}

func read(path string) string {
	return strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n")
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

var (
	link        = regexp.MustCompile(`\]\(([^)#: ]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	htmlAnchor  = regexp.MustCompile(`<a id="([^"]+)">`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func prose(page string) string { return fence.ReplaceAllString(read(page), "") }

// anchors are those that GitHub makes of headings, and those in HTML, which keep links to a renamed heading working.
func anchors(page string) (names []string) {
	for _, found := range heading.FindAllStringSubmatch(prose(page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	for _, found := range htmlAnchor.FindAllStringSubmatch(prose(page), -1) {
		names = append(names, found[1])
	}
	return names
}

func TestLinksResolve(t *testing.T) {
	for _, page := range pages() {
		for _, found := range link.FindAllStringSubmatch(prose(page), -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && strings.HasSuffix(target, ".md") && !slices.Contains(anchors(target), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", page, anchor, target)
			}
		}
	}
}

func TestEveryErrorCodeIsExplained(t *testing.T) {
	_, section, _ := strings.Cut(read("reference/requests.md"), "\n## Errors\n")
	for _, code := range txn.Codes {
		if !strings.Contains(section, "`"+string(code)+"`") {
			t.Errorf("requests.md lacks %s", code)
		}
	}
}
