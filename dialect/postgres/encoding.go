package postgres

import (
	"context"
	"fmt"
	"sync/atomic"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// serverEncoding is what the engine's connections have shown of the database's encoding.
type serverEncoding struct{ limited atomic.Bool }

func (e *serverEncoding) note(_ context.Context, conn *pgx.Conn) error {
	e.limited.Store(conn.PgConn().ParameterStatus("server_encoding") != "UTF8")
	return nil
}

// json is the text in a form that the database can store.
func (e *serverEncoding) json(text []byte) string {
	if e.limited.Load() {
		return escapeNonASCII(string(text))
	}
	return string(text)
}

func escapeNonASCII(text string) string {
	out := make([]byte, 0, len(text))
	for _, r := range text {
		if r < utf8.RuneSelf {
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}
