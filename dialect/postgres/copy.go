package postgres

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/depot/depot/internal/value"
)

// copier streams rows into a table in COPY's binary format. It sorts and sends one chunk while the caller fills the other.
type copier struct {
	session *session
	layout  *layout
	filling *chunk
	// sawEmptyID is true once a row has had the empty text for its id.
	sawEmptyID bool
	// idle has the other chunk once that is sent. sendErr is then safe to read.
	idle    chan *chunk
	sendErr error
	pipe    *io.PipeWriter
	out     *bufio.Writer
	outcome chan error
}

const (
	copyHeader      = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00" // signature, flags, extension
	copyTrailer     = "\xff\xff"
	copyMessageSize = 64<<10 - 5 // what pgx sends in one message
)

var errCopyEnded = errors.New("the COPY has ended")

// startCopy must be followed by finish.
func (s *session) startCopy(ctx context.Context, st *staged) *copier {
	from, to := io.Pipe()
	c := &copier{session: s, layout: st.layout(), filling: &chunk{}, idle: make(chan *chunk, 1), pipe: to, outcome: make(chan error, 1)}
	c.idle <- &chunk{}
	c.out = bufio.NewWriterSize(c, copyMessageSize)
	_, _ = c.out.WriteString(copyHeader) // A bufio.Writer repeats its error at Flush.
	go func() {
		_, err := s.conn.Conn().PgConn().CopyFrom(ctx, from, "COPY "+st.table+" FROM STDIN (FORMAT binary)")
		from.CloseWithError(errCopyEnded)
		c.outcome <- err
	}()
	return c
}

// Write hands bytes to the driver.
func (c *copier) Write(p []byte) (int, error) {
	defer c.session.waiting()()
	return c.pipe.Write(p)
}

func (c *copier) add(row *value.Row) error {
	if id := c.layout.id; id >= 0 && row.Values[id].State == value.Present && len(row.Values[id].Bytes) == 0 {
		c.sawEmptyID = true
	}
	c.filling.add(row, c.layout)
	if !c.filling.isFull() {
		return nil
	}
	full := c.filling
	c.filling = <-c.idle
	err := c.sendErr
	go func() {
		c.sendErr = full.drain(c.out)
		c.idle <- full
	}()
	return err
}

// finish completes the COPY or, if the rows ended in an error, abandons it and gives that error back.
func (c *copier) finish(rowsErr error) error {
	if rowsErr != nil {
		// The server logs the reason, so it must not be one that quotes a row.
		c.pipe.CloseWithError(errors.New("the source could not be read"))
	}
	<-c.idle
	if rowsErr == nil {
		_ = c.filling.drain(c.out)
		_, _ = c.out.WriteString(copyTrailer)
		rowsErr = c.out.Flush()
	}
	_ = c.pipe.Close()
	defer c.session.waiting()()
	if err := <-c.outcome; rowsErr == nil || errors.Is(rowsErr, errCopyEnded) {
		return classify(err)
	}
	return rowsErr
}
