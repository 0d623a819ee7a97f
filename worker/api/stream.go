package api

import (
	"context"
	"io"
	"net/http"
	"time"
)

const (
	// streamTimeout bounds the sending of a body of any length.
	streamTimeout = 10 * time.Minute
	// streamsAtOnce is small, since each holds a connection that transactions need, for as long as its caller takes.
	streamsAtOnce = 1
)

// stream is a body that is written as it is read from the database.
type stream func(context.Context, io.Writer) error

// send refuses as usual until the first byte has gone. After that an error breaks the connection,
// since a clean end would pass for the whole body.
func (a *API) send(w http.ResponseWriter, r *http.Request, status int, body stream) {
	select {
	case a.streams <- struct{}{}:
		defer func() { <-a.streams }()
	case <-time.After(Timeout / 2):
		a.refuse(w, r, errBusy)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), streamTimeout)
	defer cancel()
	out := &streamWriter{to: w, status: status}
	err := body(ctx, out)
	switch {
	case err == nil:
	case !out.started:
		a.refuse(w, r, err)
	default:
		a.Log.Warn("an API reply was cut short", "route", r.Pattern) // The error may quote a row.
		panic(http.ErrAbortHandler)
	}
}

// streamWriter sends the header with the first bytes, and gives each write its own deadline.
type streamWriter struct {
	to      http.ResponseWriter
	status  int
	started bool
}

func (s *streamWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(s.to).SetWriteDeadline(time.Now().Add(Timeout)) // Failing that, the server's own holds.
	if !s.started {
		s.started = true
		writeHeader(s.to, s.status)
	}
	return s.to.Write(p)
}
