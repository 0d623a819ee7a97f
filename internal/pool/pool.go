// Package pool reuses goroutines. A new one has to grow its stack several times, which costs more than planning a small transaction.
package pool

import (
	"context"
	"sync"
	"time"
)

// idleTime is how long a goroutine waits for more work before it ends.
const idleTime = 100 * time.Millisecond

// Pool has as many goroutines as it has work.
type Pool struct {
	// idle is unbuffered, so work is never left in it.
	idle    chan func()
	running sync.WaitGroup
}

// New makes a pool, which needs no closing.
func New() *Pool { return &Pool{idle: make(chan func())} }

// Go gives the work to an idle goroutine, or starts one. That one stays idle no longer than ctx lasts.
func (p *Pool) Go(ctx context.Context, work func()) {
	select {
	case p.idle <- work:
	default:
		p.running.Go(func() { p.serve(ctx, work) })
	}
}

// serve does the work, and more for as long as it comes.
func (p *Pool) serve(ctx context.Context, work func()) {
	idle := time.NewTimer(idleTime)
	for {
		work()
		idle.Reset(idleTime)
		select {
		case work = <-p.idle:
		case <-idle.C:
			return
		case <-ctx.Done():
			return
		}
	}
}

// Wait returns once every goroutine has ended.
func (p *Pool) Wait() { p.running.Wait() }
