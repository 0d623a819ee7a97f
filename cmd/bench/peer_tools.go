package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed peers/dlt_load.py
var dltScript string

// peerTools runs the other loaders, each on the fastest path that its makers document.
type peerTools struct {
	*bench
	// folder has a virtual environment for each, from `make bench-peers`.
	folder string
	// proxy refuses every request, since Sling has no switch for its update check.
	proxy *httptest.Server
}

func (b *bench) newPeerTools() (*peerTools, error) {
	folder, err := filepath.Abs(".tools/peers")
	if err != nil {
		return nil, err
	}
	refuse := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }
	return &peerTools{bench: b, folder: folder, proxy: httptest.NewServer(http.HandlerFunc(refuse))}, nil
}

func (p *peerTools) close() { p.proxy.Close() }

// installed also names those that are not.
func (p *peerTools) installed() (loaders []*loader) {
	pgloader, _ := exec.LookPath("pgloader")
	for _, peer := range []struct {
		name, program, table string
		args                 func(file, table string) []string
	}{
		{"dlt (delete-insert)", p.program("dlt/bin/python"), "dlt_replace.orders", p.dlt("delete-insert")},
		{"dlt (upsert)", p.program("dlt/bin/python"), "dlt_upsert.orders", p.dlt("upsert")},
		{"Sling", p.program("sling/lib/*/site-packages/sling_*/bin/sling-*"), "sling.orders", p.sling},
		{"ingestr", p.program("ingestr/bin/ingestr"), "ingestr.orders", p.ingestr},
	} {
		if peer.program == "" {
			log.Printf("%s is not installed: run `make bench-peers`", peer.name)
			continue
		}
		loaders = append(loaders, &loader{name: peer.name, target: target{table: peer.table}, load: func(ctx context.Context, file string) error {
			return p.runPeer(ctx, peer.program, peer.args(p.path(file+".csv"), peer.table)...)
		}})
	}
	if pgloader == "" {
		log.Println("pgloader is not installed: it comes from the system's packages")
		return loaders
	}
	return append(loaders, &loader{name: "pgloader", target: plain, load: p.pgloader})
}

// program is empty unless its environment was installed to the end.
func (p *peerTools) program(pattern string) string {
	environment, _, _ := strings.Cut(pattern, "/")
	found, _ := filepath.Glob(filepath.Join(p.folder, pattern))
	if _, err := os.Stat(filepath.Join(p.folder, environment, ".installed")); err != nil || len(found) == 0 {
		return ""
	}
	return found[0]
}

func (p *peerTools) resetHome() error {
	return cmp.Or(os.RemoveAll(p.path("home")), os.Mkdir(p.path("home"), 0o700))
}

// runPeer passes on none of the user's settings or credentials, and switches telemetry off.
func (p *peerTools) runPeer(ctx context.Context, program string, args ...string) error {
	command := p.command(ctx, "", program, args...)
	command.Stdin = nil // Sling would take a pipe for its source.
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + p.path("home"), "LANG=C.UTF-8",
		"HTTP_PROXY=" + p.proxy.URL, "HTTPS_PROXY=" + p.proxy.URL, "AWS_EC2_METADATA_DISABLED=true",
		"RUNTIME__DLTHUB_TELEMETRY=false", "SLING_DISABLE_TELEMETRY=true", "INGESTR_DISABLE_TELEMETRY=true", "DISABLE_TELEMETRY=true",
		"SLING_LOADED_AT_COLUMN=false",
	}
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// dlt has two strategies, of which either may be the faster. Its script cites the docs.
func (p *peerTools) dlt(strategy string) func(file, table string) []string {
	return func(file, table string) []string {
		schema, _, _ := strings.Cut(table, ".")
		return []string{"-c", dltScript, file, strings.Replace(p.postgres.DSN(), "postgres:", "postgresql:", 1), schema, strategy}
	}
}

// sling is the "full data upsert" of https://docs.slingdata.io/concepts/replication/modes, which loads by COPY.
func (p *peerTools) sling(file, table string) []string {
	return []string{
		"run", "--src-stream", "file://" + file, "--tgt-conn", p.postgres.DSN(), "--tgt-object", table, "--mode", "incremental", "--primary-key", "id",
		// If every column is named, it takes them by position, in a random order.
		"--columns", `{"id": "text", "quantity": "bigint", "total_price": "decimal(18,2)", "placed_at": "timestampz", "gift": "bool"}`,
	}
}

// ingestr is the merge strategy of https://bruin-data.github.io/ingestr/getting-started/incremental-loading.html.
// `ingestr ingest --help` has the flags that spare it inference and a column of its own.
func (p *peerTools) ingestr(file, table string) []string {
	return []string{
		"ingest", "--source-uri", "csv://" + file, "--source-table", "orders", "--dest-uri", p.postgres.DSN(), "--dest-table", table,
		"--incremental-strategy", "merge", "--primary-key", "id", "--yes", "--progress", "log", "--no-load-timestamp", "--no-inference",
		"--columns", "id:text,customer_id:text,status:text,quantity:bigint,total_price:decimal(18,2),placed_at:timestamp,gift:boolean,note:text",
	}
}

// pgloader cannot merge, so it fills an unlogged table and runs SQL. It relies on the check of the rows, since it exits with 0 even when it has failed.
func (p *peerTools) pgloader(ctx context.Context, file string) error {
	dsn, _, _ := strings.Cut(p.postgres.DSN(), "?")
	script := fmt.Sprintf(`LOAD CSV FROM '%s' INTO %s TARGET TABLE public.staging WITH skip header = 1, fields terminated by ','
		BEFORE LOAD DO $$ CREATE UNLOGGED TABLE public.staging AS SELECT %s FROM %s LIMIT 0; $$
		AFTER LOAD DO $$ %s $$, $$ DROP TABLE public.staging; $$;`, p.path(file+".csv"), dsn, columnList, plain.table, onConflict("public.staging"))
	if err := os.WriteFile(p.path("orders.load"), []byte(script), 0o600); err != nil {
		return err
	}
	return p.runPeer(ctx, "pgloader", "--root-dir", p.path("pgloader"), "orders.load")
}
