package catalog

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
)

var variable = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)([-:?+=][^}]*)?\}`)

// expandEnvironment replaces ${VAR} and ${VAR:-default}. What it puts in is not expanded again.
// It refuses the shell's other forms: left as it is, ${TOKEN:?} would be a token that anyone can guess.
func expandEnvironment(text string) (string, error) {
	var problem error
	expanded := variable.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variable.FindStringSubmatch(reference)
		name, operator := parts[1], parts[2]
		found, set := os.LookupEnv(name)
		fallback, hasFallback := strings.CutPrefix(operator, ":-")
		switch {
		case operator != "" && !hasFallback, strings.Contains(fallback, "${"):
			problem = cmp.Or(problem, fmt.Errorf("write ${%s} or ${%s:-default}, with no variable in the default", name, name))
		case hasFallback:
			return cmp.Or(found, fallback)
		case !set:
			problem = cmp.Or(problem, fmt.Errorf("the environment variable %s is not set", name))
		}
		return found
	})
	return expanded, problem
}
