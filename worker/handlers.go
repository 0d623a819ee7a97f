package worker

import (
	"context"
	"time"
)

// handlerIdle is how long a handler waits for another message before it ends.
const handlerIdle = time.Second

// dispatch gives the message to an idle handler, or starts one. A new goroutine has to grow its stack several times,
// which costs more than planning a small transaction. Idle handlers end with ctx.
func (p *poller) dispatch(ctx context.Context, d *delivery) {
	select {
	case p.idleHandlers <- d:
	default:
		p.handlers.Go(func() {
			for ; d != nil; d = p.nextDelivery(ctx) {
				p.handle(p.work, p.calls, d)
			}
		})
	}
}

// nextDelivery gives nil if none comes.
func (p *poller) nextDelivery(ctx context.Context) *delivery {
	select {
	case d := <-p.idleHandlers:
		return d
	case <-time.After(handlerIdle):
	case <-ctx.Done():
	}
	return nil
}
