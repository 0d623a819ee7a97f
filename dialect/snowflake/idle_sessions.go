package snowflake

import (
	"context"
)

// borrow lends a session for brief work that is safe to repeat and leaves no state behind.
func (e *Engine) borrow(ctx context.Context, database string, work func(context.Context, *session) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, briefTimeout)
	defer cancel()
	for {
		s := e.takeIdle(database)
		wasIdle := s != nil
		if !wasIdle {
			s, err = e.connect(ctx, database, "")
			if err != nil {
				return err
			}
		}
		err = work(ctx, s)
		if err != nil || !e.keepIdle(database, s) {
			s.close()
		}
		if !wasIdle || !hasCode(err, sessionGone, sessionExpired, masterTokenExpired) {
			return err
		}
	}
}

func (e *Engine) takeIdle(database string) *session {
	e.mu.Lock()
	defer e.mu.Unlock()
	idle := e.idle[database]
	if len(idle) == 0 {
		return nil
	}
	e.idle[database] = idle[:len(idle)-1]
	return idle[len(idle)-1]
}

func (e *Engine) keepIdle(database string, s *session) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.idle == nil || len(e.idle[database]) >= idleSessions {
		return false
	}
	e.idle[database] = append(e.idle[database], s)
	return true
}
