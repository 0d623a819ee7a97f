// Package workertest gives a test a deployed dataset, its queues, and workers to serve them.
package workertest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/engines"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/test/awsemu"
	"github.com/depot/depot/test/awstest"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

// Schemas is the package of the dataset "shop". A transaction that is applied twice shows in p.Log.
const Schemas = `
p.Item: {properties: {name: string}}
p.Log: {type: record, properties: {note: string}}
`

const patience = 60 * time.Second

// Harness is one test's dataset, bucket and queues.
type Harness struct {
	*awstest.Cloud
	// Config may be changed before Catalog is called.
	Config catalog.Config
	// Others is more datasets for Deploy.
	Others                         []catalog.DatasetConfig
	DSN, Bucket                    string
	Requests, Results, DeadLetters awsemu.Queue
	// SQLName is the dataset's database on Snowflake. On Postgres it is empty.
	SQLName string

	t testing.TB
}

// Options are the request queue's settings, and the engine.
type Options struct {
	// Visibility defaults to 10 minutes, so that no message comes again unless it is given back.
	Visibility  time.Duration
	MaxReceives int
	FIFO        bool
	// Snowflake takes the place of Postgres. Notes, Block, Lock and AwaitBlocked then do not work.
	Snowflake *catalog.Executor
}

// New makes the queues and deploys the dataset. The dead-letter queue is only in the redrive policy.
func New(t testing.TB, options Options) *Harness {
	t.Helper()
	cloud := awstest.AWS(t)
	r := &Harness{Cloud: cloud, Bucket: cloud.Bucket(), t: t}
	engine := catalog.Postgres
	if options.Snowflake == nil {
		r.DSN = harness.Postgres(t)
	} else {
		engine, r.DSN, r.SQLName = catalog.Snowflake, string(options.Snowflake.DSN), "T"+rand.Text()[:12]
	}
	kind := map[string]string{"FifoQueue": fmt.Sprint(options.FIFO)}
	r.Results, r.DeadLetters = cloud.Queue(kind), cloud.Queue(kind)
	kind["VisibilityTimeout"] = fmt.Sprint(cmp.Or(options.Visibility, 10*time.Minute).Seconds())
	kind["RedrivePolicy"] = fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":"%d"}`, r.DeadLetters.ARN, cmp.Or(options.MaxReceives, 100))
	r.Requests = cloud.Queue(kind)
	places := []string{"s3://" + r.Bucket + "/"}
	r.Config = catalog.Config{
		Queue:     catalog.Queue{URL: r.Requests.URL, ResultsURL: r.Results.URL},
		Executors: map[string]*catalog.Executor{"main": {Type: engine, DSN: catalog.Secret(r.DSN)}},
		Locations: map[string]catalog.LocationConfig{"db": {Type: engine, Executor: "main", DataLocations: places, ExportLocations: places}},
	}
	r.Deploy(Schemas)
	return r
}

// Deploy gives the dataset a package, in the config and in the database.
func (r *Harness) Deploy(schemas string) {
	r.t.Helper()
	path := filepath.Join(r.t.TempDir(), "schemas.yaml")
	r.check(os.WriteFile(path, []byte(schemas), 0o600))
	r.Config.Datasets = append([]catalog.DatasetConfig{{Name: "shop", SQLName: r.SQLName, Location: "db", Package: path}}, r.Others...)
	_, err := control.New(r.Runner(r.Catalog(), runner.Options{})).Deploy(r.t.Context(), dialect.DeployOptions{})
	r.check(err)
}

// Catalog loads the config as it now is.
func (r *Harness) Catalog() *catalog.Catalog {
	r.t.Helper()
	c, err := catalog.New(r.Config, "")
	r.check(err)
	return c
}

// Runner makes a runner that is closed with the test. It fills in the options' store and engines.
func (r *Harness) Runner(c *catalog.Catalog, options runner.Options) *runner.Runner {
	options.Store, options.Connect = cmp.Or(options.Store, storage.New(r.Load)), engines.Connector(c.Worker.Concurrency, r.Load)
	made := runner.New(c, options)
	r.t.Cleanup(made.Close)
	return made
}

// Hook sees a call to SQS or Step Functions, by a name such as SendMessageBatch. It answers the call, or lets the emulator.
type Hook func(call string, w http.ResponseWriter, request *http.Request, emulator http.Handler)

// Through gives AWS settings whose calls pass the hook, if it is not nil.
func (r *Harness) Through(hook Hook) aws.Config {
	if hook == nil {
		return r.Emulator.Config
	}
	config, err := r.Intercept(func(w http.ResponseWriter, request *http.Request, emulator http.Handler) {
		_, call, _ := strings.Cut(request.Header.Get("X-Amz-Target"), ".")
		hook(call, w, request, emulator)
	})(r.t.Context())
	r.check(err)
	return config
}

// Refuse answers a call to SQS or Step Functions with an error.
func Refuse(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"__type":%q,"message":%q}`, code, message)
}

// Notes is the rows of p.Log, in the order of their writing.
func (r *Harness) Notes() string {
	r.t.Helper()
	return harness.Query(r.t, r.DSN, "SELECT COALESCE(string_agg(note, ' ' ORDER BY created), '') FROM shop.p_log")[0][0]
}

// Block keeps writers of p.Log waiting until the returned function is called.
func (r *Harness) Block() (release func()) { return r.Lock("SHARE") }

// Lock locks p.Log in the mode.
func (r *Harness) Lock(mode string) (release func()) {
	r.t.Helper()
	conn, err := pgconn.Connect(r.t.Context(), r.DSN)
	r.check(err)
	release = sync.OnceFunc(func() { _ = conn.Close(context.Background()) })
	r.t.Cleanup(release)
	_, err = conn.Exec(r.t.Context(), "BEGIN; LOCK shop.p_log IN "+mode+" MODE").ReadAll()
	r.check(err)
	return release
}

// AwaitBlocked returns once a transaction waits behind Block.
func (r *Harness) AwaitBlocked() {
	r.t.Helper()
	r.Await("a blocked transaction", func() bool {
		return len(harness.Query(r.t, r.DSN, "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'")) > 0
	})
}

// Await polls for something that gives no signal.
func (r *Harness) Await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func (r *Harness) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
