package catalog

import (
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/txn"
)

// Config is depot.yaml as it is written.
type Config struct {
	Queue     Queue                     `json:"queue,omitzero"`
	Worker    Worker                    `json:"worker,omitzero"`
	API       *API                      `json:"api,omitzero"`
	Executors map[string]*Executor      `json:"executors"`
	Locations map[string]LocationConfig `json:"locations"`
	Datasets  []DatasetConfig           `json:"datasets"`
	Triggers  []Trigger                 `json:"triggers,omitempty"`
}

// Queue is the three SQS queues. Only the commands that use them need it.
type Queue struct {
	// URL is the queue of requests and S3 events.
	URL string `json:"url"`
	// ResultsURL is the queue to which results are sent.
	ResultsURL string `json:"resultsUrl,omitzero"`
	// DeadLetterURL defaults to the queue in the request queue's redrive policy.
	DeadLetterURL string `json:"deadLetterUrl,omitzero"`
}

// Worker tunes the daemon.
type Worker struct {
	// Concurrency is how many transactions use a database at once.
	Concurrency int `json:"concurrency,omitzero"`
	// Listen is the address of /metrics, /healthz and /readyz.
	Listen string `json:"listen,omitzero"`
	// ShutdownGrace is how long running transactions may go on after SIGTERM.
	ShutdownGrace Duration `json:"shutdownGrace,omitzero"`
	// Timeout bounds one attempt.
	Timeout Duration `json:"timeout,omitzero"`
	// Retention is how long transaction ids are kept.
	Retention Duration `json:"retention,omitzero"`
}

// API switches the HTTP API on.
type API struct {
	Listen string `json:"listen,omitzero"`
	Token  Secret `json:"token"`
}

// Executor is compute and the credentials for it.
type Executor struct {
	Name string `json:"-"`
	Type Engine `json:"type"`

	// DSN is a Postgres connection string. For Snowflake it is a gosnowflake DSN, in place of the fields below.
	DSN Secret `json:"dsn,omitzero"`
	// Password overrides the one in a Postgres DSN, and needs no escaping.
	Password Secret `json:"password,omitzero"`
	// IAMAuth signs in to RDS or Aurora with the worker's AWS identity.
	IAMAuth bool `json:"iamAuth,omitzero"`

	Account   string `json:"account,omitzero"`
	User      string `json:"user,omitzero"`
	Role      string `json:"role,omitzero"`
	Warehouse string `json:"warehouse,omitzero"`
	// PrivateKeyFile is a PKCS #8 key, relative to the config.
	PrivateKeyFile string `json:"privateKeyFile,omitzero"`
	// PrivateKey is the same as PEM text.
	PrivateKey Secret `json:"privateKey,omitzero"`
	// PrivateKeyPassphrase decrypts either.
	PrivateKeyPassphrase Secret `json:"privateKeyPassphrase,omitzero"`
	// Token is a programmatic access token.
	Token Secret `json:"token,omitzero"`
	// WorkloadIdentity is the provider that vouches for the worker, such as AWS.
	WorkloadIdentity string `json:"workloadIdentity,omitzero"`
}

// LocationConfig is where data is kept.
type LocationConfig struct {
	Type Engine `json:"type"`
	// Executor is the default for the location's datasets.
	Executor string `json:"executor,omitzero"`
	// DataLocations are the only S3 folders that actions may read.
	DataLocations []string `json:"dataLocations,omitempty"`
	// ExportLocations are the only S3 folders that EXPORT may write.
	ExportLocations []string `json:"exportLocations,omitempty"`
	// Stages names, for an S3 folder, the external stage through which Snowflake reads it.
	Stages map[string]string `json:"stages,omitempty"`
	// Primary and Secondary are the two locations of a composite.
	Primary   string `json:"primary,omitzero"`
	Secondary string `json:"secondary,omitzero"`
}

// DatasetConfig puts a package on a location.
type DatasetConfig struct {
	// ID defaults to the name.
	ID       string `json:"id,omitzero"`
	Name     string `json:"name"`
	Location string `json:"location"`
	// Package is a YAML file or a folder of them, relative to the config.
	Package string `json:"package"`
	Naming  Naming `json:"naming,omitzero"`
	// SQLName is the Postgres schema or the Snowflake database. It defaults to the name in snake case.
	SQLName   string           `json:"sqlName,omitzero"`
	Executors []ExecutorChoice `json:"executors,omitempty"`
}

// ExecutorChoice gives some of a dataset's work to an executor other than its location's.
type ExecutorChoice struct {
	Purposes []Purpose `json:"purposes"`
	Executor string    `json:"executor"`
}

// Trigger runs actions for each object that is created under a prefix.
type Trigger struct {
	// Name is part of each transaction id, and names a DMS trigger's cursor.
	Name string `json:"name"`
	// Bucket is the bare name, with no s3://.
	Bucket  string `json:"bucket"`
	Prefix  string `json:"prefix,omitzero"`
	Suffix  string `json:"suffix,omitzero"`
	Dataset string `json:"dataset"`
	// Actions run as one transaction. One that needs a source and has none reads the object.
	Actions []txn.Action `json:"actions"`
	// Order is the order in which files take effect, however their events arrive. It defaults to TIME.
	Order Order `json:"order,omitzero"`
	// Reconcile is how often the prefix is listed for uploads whose events were lost. It defaults to 15m, and 0s is never.
	Reconcile *Duration `json:"reconcile,omitzero"`
	// FilesExpireAfter is the age from which a DMS trigger's files may vanish without meaning a reload.
	FilesExpireAfter Duration `json:"filesExpireAfter,omitzero"`
}

// Order is how a trigger ranks its files.
type Order string

// The orders. TIME is upload time, then name. NONE is for files that never share ids.
const (
	OrderTime Order = "TIME"
	OrderName Order = "NAME"
	OrderNone Order = "NONE"
)

// Orders lists them.
var Orders = []Order{OrderTime, OrderName, OrderNone}

// UnmarshalText ignores case.
func (o *Order) UnmarshalText(text []byte) error { return txn.OneOf(o, string(text), Orders) }

// Engine is a kind of database.
type Engine string

// The engines. A composite location is two others, and no dataset has it as its engine.
const (
	Postgres  Engine = "postgres"
	Snowflake Engine = "snowflake"
	Composite Engine = "composite"
)

// UnmarshalText takes aurora as postgres.
func (e *Engine) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "aurora") {
		*e = Postgres
		return nil
	}
	return txn.OneOf(e, string(text), []Engine{Postgres, Snowflake, Composite})
}

// Purpose is a kind of work, by which an executor is chosen.
type Purpose string

// The purposes.
const (
	ForDeployment Purpose = "DEPLOYMENT"
	ForRollup     Purpose = "ROLLUP"
	ForAPI        Purpose = "API"
)

// Purposes lists them, the most general first.
var Purposes = []Purpose{ForAPI, ForRollup, ForDeployment}

// UnmarshalText ignores case.
func (p *Purpose) UnmarshalText(text []byte) error { return txn.OneOf(p, string(text), Purposes) }

// Duration is a length of time, written as 25s or 6h. The loader refuses zero where it means nothing.
type Duration struct{ time.Duration }

// UnmarshalJSONFrom parses the text.
func (d *Duration) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	var text string
	if err := json.UnmarshalDecode(dec, &text); err != nil {
		return err
	}
	d.Duration, err = time.ParseDuration(text)
	if err != nil {
		return fmt.Errorf("%q is not a duration such as 25s, 10m or 720h", text)
	}
	if d.Duration < 0 {
		return fmt.Errorf("%q is negative: write a duration such as 25s, 10m or 720h", text)
	}
	return nil
}

// Secret is text that hides itself when printed or logged. Convert it to a string to use it.
type Secret string

func (Secret) String() string { return "[secret]" }

// LogValue hides the secret from slog.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }

// UnmarshalJSONFrom takes any scalar, since a password may be all digits.
func (s *Secret) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return json.UnmarshalDecode(dec, (*string)(s))
}
