package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/seed"
)

func connect(t *testing.T) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), harness.Postgres(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	return conn
}

func TestQuotedTextComesBackFromABlock(t *testing.T) {
	t.Parallel()
	conn, dice := connect(t), seed.Rand(t, 2)
	pieces := []string{"'", `\`, "$", "$$", "$depot", "$depot$", "$depot1$", "depot$", "\n", "\r", "E", "é", "--", ";", `\u0041`}
	for round := range 600 {
		var text string
		for range dice.IntN(8) {
			text += pieces[dice.IntN(len(pieces))]
		}
		// The inner code ends right at the closing tag, as a procedure's may.
		inner := dollarQuote("SELECT set_config('test.text', " + quote(text) + ", false) --" + strings.NewReplacer("\n", "", "\r", "").Replace(text))
		var got string
		_, err := conn.Exec(t.Context(), fmt.Sprintf("SET standard_conforming_strings = %t", round%2 == 0))
		if err == nil {
			_, err = conn.Exec(t.Context(), "DO "+dollarQuote("BEGIN EXECUTE "+inner+"; END"))
		}
		if err == nil {
			err = conn.QueryRow(t.Context(), "SELECT current_setting('test.text')").Scan(&got)
		}
		if err != nil || got != text {
			t.Fatalf("%q came back as %q, %v", text, got, err)
		}
	}
}

func TestBinaryNumericIsWhatTheServerParses(t *testing.T) {
	t.Parallel()
	conn, dice := connect(t).PgConn(), seed.Rand(t, 4)
	digits := func() string {
		out := make([]byte, 1+dice.IntN(20))
		for i := range out {
			out[i] = "0000123456789"[dice.IntN(13)]
		}
		return string(out)
	}
	for range 1000 {
		text := []string{"", "-"}[dice.IntN(2)] + []string{"0", digits()}[dice.IntN(2)] + []string{"", ".0", "." + digits()}[dice.IntN(3)]
		const lengthWord = 4
		result := conn.ExecParams(t.Context(), "SELECT $1::numeric, $2::numeric",
			[][]byte{appendNumeric(nil, []byte(text))[lengthWord:], []byte(text)}, nil, []int16{pgx.BinaryFormatCode, pgx.TextFormatCode}, nil).Read()
		if result.Err != nil || string(result.Rows[0][0]) != string(result.Rows[0][1]) {
			t.Fatalf("%s arrived as %s, %v", text, result.Rows, result.Err)
		}
	}
}

func TestAnOldServerIsRefusedByName(t *testing.T) {
	for version, refused := range map[string]bool{"9.6.24": true, "14.11 (Debian 14.11-1)": true, "15.0": false, "19beta1": false} {
		if err := checkVersion(version); (err != nil) != refused || refused && !strings.Contains(err.Error(), version) {
			t.Errorf("%s gave %v", version, err)
		}
	}
}
