package postgres

import (
	"context"
	"time"

	"github.com/depot/depot/dialect"
)

// interrupted marks an error that looks like an outage, of a session that had begun its transaction.
// A foreign server's errors come with their own codes, on a connection that stays open.
func (s *session) interrupted(ctx context.Context, err error) error {
	switch {
	case err == nil, ctx.Err() != nil:
		return err
	case s.conn.Conn().IsClosed():
		return &dialect.Interruption{Err: err, After: time.Since(s.opened), Watch: s.engine.stayConnected}
	case hasCode(err, connectionException, serverGoing, tooManyConnections):
		return &dialect.Interruption{Err: err, Watch: s.engine.stayConnected}
	}
	return err
}

// stayConnected is dialect.Interruption.Watch. The open transaction keeps a pooler from changing the backend.
func (e *Engine) stayConnected(ctx context.Context, period time.Duration) error {
	return e.transact(ctx, func(ctx context.Context, s *session) error {
		if err := s.send(ctx, s.opening("watch")); err != nil {
			return classify(err)
		}
		return classify(dialect.PingFor(ctx, period, func() error { return s.exec(ctx, "SELECT 1") }))
	})
}
