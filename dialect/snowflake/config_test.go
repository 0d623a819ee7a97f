package snowflake_test

import (
	"os"
	"strings"
	"testing"

	"github.com/depot/depot/dialect/snowflake"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/test/snowflaketest"
)

func TestRowLimitOfTheAccountDoesNotApply(t *testing.T) {
	executor := snowflaketest.Executor(t)
	executor.DSN += "&ROWS_PER_RESULTSET=1"
	equal(t, "what is left to do", deployed(t, executor, dogs).pending(), nil)
}

func TestLoginPinsFormats(t *testing.T) {
	s := answering("LOAD_WH")
	executor := serve(t, s).Executor()
	executor.DSN += "&time_output_format=HH12&strict_json_output=false&binary_output_format=BASE64&default_null_ordering=FIRST"
	f := named(t, executor, "PETS", dogs)
	f.must(f.engine.Check(t.Context(), nil))
	for name, want := range map[string]string{
		"TIME_OUTPUT_FORMAT": "HH24:MI:SS.FF9", "STRICT_JSON_OUTPUT": "true", "BINARY_OUTPUT_FORMAT": "HEX", "DEFAULT_NULL_ORDERING": "LAST",
	} {
		equal(t, name, s.logins[0].Parameters[name], want)
	}
}

// The key is no account's. It was made with: openssl genrsa 2048 | openssl pkcs8 -topk8 -v2 aes-256-cbc
func TestEncryptedKey(t *testing.T) {
	key, err := os.ReadFile("testdata/encrypted_key.p8")
	if err != nil {
		t.Fatal(err)
	}
	s := answering("LOAD_WH")
	executor := serve(t, s).Executor()
	executor.PrivateKey, executor.PrivateKeyPassphrase = catalog.Secret(key), "only for tests"
	f := named(t, executor, "PETS", dogs)
	f.must(f.engine.Check(t.Context(), nil))
	equal(t, "the authenticator", s.logins[0].Authenticator, "SNOWFLAKE_JWT")

	for _, passphrase := range []catalog.Secret{"", "hunter2"} {
		executor.PrivateKeyPassphrase = passphrase
		if _, err := snowflake.New(executor); err == nil || !strings.Contains(err.Error(), "privateKeyPassphrase") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the passphrase %q gave %v", string(passphrase), err)
		}
	}
}
