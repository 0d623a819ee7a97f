package builtin

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
)

const hidden = "[secret]"

var (
	// userPassword finds the password in user:password@host, with or without a scheme.
	userPassword = regexp.MustCompile(`^(?:\w+://)?[^:/]*:([^/].*)@`)
	// secretParameter finds one in a query string or in a keyword DSN.
	secretParameter = regexp.MustCompile(`(?i)(?:password|passcode|token|secret|privatekey)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^&\s]+))`)
	// A database's message may quote a stage's credentials, or a signed URL.
	stageCredential = regexp.MustCompile(`(?i)((?:AWS_KEY_ID|AWS_SECRET_KEY|AWS_TOKEN|AZURE_SAS_TOKEN|MASTER_KEY)\s*=\s*)'[^']*'`)
	queryString     = regexp.MustCompile(`(://[^\s?"']*\?)[^\s"']+`)
)

// redactor gives a function that hides the executor's secrets, and anything shaped like a credential.
func redactor(executor *catalog.Executor) func(string) string {
	dsn := string(executor.DSN)
	secrets := []string{dsn, string(executor.Password), string(executor.Token), string(executor.PrivateKeyPassphrase)}
	for line := range strings.Lines(string(executor.PrivateKey)) {
		secrets = append(secrets, strings.TrimSpace(line))
	}
	for _, match := range slices.Concat(userPassword.FindAllStringSubmatch(dsn, 1), secretParameter.FindAllStringSubmatch(dsn, -1)) {
		for _, written := range match[1:] {
			// What cannot be unescaped is empty, and is dropped below.
			inPath, _ := url.PathUnescape(written)
			inQuery, _ := url.QueryUnescape(written)
			secrets = append(secrets, written, inPath, inQuery)
		}
	}
	// The longest goes first, so that one secret inside another leaves no part of it.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, secret, hidden)
		}
	}
	known := strings.NewReplacer(pairs...)
	return func(text string) string {
		text = stageCredential.ReplaceAllString(known.Replace(text), "${1}"+hidden)
		return queryString.ReplaceAllString(text, "${1}"+hidden)
	}
}
