package snowflake

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/internal/catalog"
)

// loginRetries is how long the driver goes on trying to sign in. After that the worker's own backoff takes over.
const loginRetries = 3 * time.Second

// Snowflake answers every request within 45 seconds, if only to say that a query still runs. With the driver's own
// time-out, a silent connection would hold up its dataset for a quarter of an hour.
const (
	clientTimeout       = 2 * time.Minute
	driverClientTimeout = 15 * time.Minute
)

const zonedFormat = "YYYY-MM-DD HH24:MI:SS.FF9 TZHTZM"

// parameters are what the generated SQL relies on, whatever the account's defaults are.
var parameters = map[string]string{
	"ABORT_DETACHED_QUERY":           "true", // or a dead worker's block runs on
	"AUTOCOMMIT":                     "true",
	"CLIENT_TELEMETRY_ENABLED":       "false",
	"DEFAULT_NULL_ORDERING":          "LAST",
	"LOCK_TIMEOUT":                   "15",   // seconds; time spent waiting counts toward the statement's time-out
	"OPT_OUT_ERROR_LOGGING":          "true", // or a table that logs errors skips bad rows
	"QUOTED_IDENTIFIERS_IGNORE_CASE": "false",
	"ROWS_PER_RESULTSET":             "0",    // or a result is cut short without an error
	"STRICT_JSON_OUTPUT":             "true", // or NaN and undefined appear in JSON
	"TIMEZONE":                       "UTC",
	"DATE_INPUT_FORMAT":              "AUTO",
	"TIME_INPUT_FORMAT":              "AUTO",
	"TIMESTAMP_INPUT_FORMAT":         "AUTO",
	// These are how bytes or a time inside a VARIANT become text.
	"BINARY_OUTPUT_FORMAT":        "HEX",
	"TIME_OUTPUT_FORMAT":          "HH24:MI:SS.FF9",
	"DATE_OUTPUT_FORMAT":          "YYYY-MM-DD",
	"TIMESTAMP_NTZ_OUTPUT_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF9",
	"TIMESTAMP_LTZ_OUTPUT_FORMAT": zonedFormat,
	"TIMESTAMP_TZ_OUTPUT_FORMAT":  zonedFormat,
}

// quietDriver keeps the driver from probing cloud metadata addresses and from loading its native library, unless
// the environment asks for either. It also keeps it from logging errors, which may quote a row's values.
var quietDriver = sync.OnceFunc(func() {
	for _, name := range []string{"SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "SF_DISABLE_MINICORE"} {
		if _, set := os.LookupEnv(name); !set {
			_ = os.Setenv(name, "true") // Only a malformed name fails.
		}
	}
	_ = gosnowflake.GetLogger().SetLogLevel("OFF") // Only an unknown level fails.
})

// configure lets the executor's other keys override its DSN.
func configure(executor *catalog.Executor) (config *gosnowflake.Config, err error) {
	config = &gosnowflake.Config{}
	if executor.DSN != "" {
		config, err = gosnowflake.ParseDSN(string(executor.DSN))
		if err != nil {
			// The driver's message may repeat part of the DSN.
			return nil, fmt.Errorf("the dsn of executor %s is not a gosnowflake DSN with credentials, such as "+
				"user@account?authenticator=PROGRAMMATIC_ACCESS_TOKEN&token=...", executor.Name)
		}
	}
	config.Account, config.User = cmp.Or(executor.Account, config.Account), cmp.Or(executor.User, config.User)
	config.Role, config.Warehouse = cmp.Or(executor.Role, config.Role), cmp.Or(executor.Warehouse, config.Warehouse)
	config.Application, config.LoginTimeout = "Depot", loginRetries
	if timeout := &config.ClientTimeout; *timeout == 0 || *timeout == driverClientTimeout { //nolint:staticcheck,nolintlint // Nothing replaces it yet. With a warm cache, staticcheck may miss it.
		*timeout = clientTimeout
	}
	// A dataset's database may not exist yet.
	config.ValidateDefaultParameters = gosnowflake.ConfigBoolFalse
	// With a time-out the driver aborts a query in the background, and the logout could overtake that. See awaitDriver.
	config.CleanupTimeout = 0

	given := config.Params
	config.Params = map[string]*string{}
	for name, setting := range given {
		config.Params[strings.ToUpper(name)] = setting
	}
	for name, setting := range parameters {
		config.Params[name] = &setting
	}

	switch {
	case executor.Token != "":
		config.Authenticator, config.Token = gosnowflake.AuthTypePat, string(executor.Token)
	case executor.WorkloadIdentity != "":
		config.Authenticator = gosnowflake.AuthTypeWorkloadIdentityFederation
		config.WorkloadIdentityProvider = strings.ToUpper(executor.WorkloadIdentity)
	case executor.PrivateKey != "" || executor.PrivateKeyFile != "":
		config.Authenticator = gosnowflake.AuthTypeJwt
		config.PrivateKey, err = privateKey(executor)
		if err != nil {
			return nil, fmt.Errorf("the private key of executor %s: %w", executor.Name, err)
		}
	}
	return config, nil
}

// withTag is the config for a session whose every statement carries the tag.
func withTag(config gosnowflake.Config, tag string) gosnowflake.Config {
	config.Params = maps.Clone(config.Params)
	if tag != "" {
		config.Params["QUERY_TAG"] = &tag
	}
	return config
}
