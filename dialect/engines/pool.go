package engines

import (
	"sync"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
)

// Pool has one engine for each executor, made when it is first asked for.
type Pool struct {
	connect func(*catalog.Executor) (dialect.Engine, error)

	mutex   sync.Mutex
	engines map[*catalog.Executor]dialect.Engine
}

// NewPool makes a pool, which must be closed.
func NewPool(connect func(*catalog.Executor) (dialect.Engine, error)) *Pool {
	return &Pool{connect: connect, engines: map[*catalog.Executor]dialect.Engine{}}
}

// Get is the executor's engine.
func (p *Pool) Get(executor *catalog.Executor) (dialect.Engine, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.engines[executor] == nil {
		engine, err := p.connect(executor)
		if err != nil {
			return nil, err
		}
		p.engines[executor] = engine
	}
	return p.engines[executor], nil
}

// For is the dataset's executor for the purpose, and its engine.
func (p *Pool) For(dataset *catalog.Dataset, purpose catalog.Purpose) (*catalog.Executor, dialect.Engine, error) {
	executor, err := dataset.Executor(purpose)
	if err != nil {
		return nil, nil, err
	}
	engine, err := p.Get(executor)
	return executor, engine, err
}

// Any reaches a dataset's ledger through whichever executor it has.
func (p *Pool) Any(dataset *catalog.Dataset) (dialect.Engine, error) {
	executor, err := dataset.AnyExecutor()
	if err != nil {
		return nil, err
	}
	return p.Get(executor)
}

// Awake is an engine that can reach the dataset's ledger without starting a warehouse, if there is one.
func (p *Pool) Awake(dataset *catalog.Dataset) (dialect.Engine, bool) {
	if engine, err := p.Any(dataset); err == nil && engine.IsAwake(dataset) {
		return engine, true
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	// Another of the dataset's executors may have just used its warehouse. Postgres engines say that they are awake for any dataset, even another's.
	for executor, engine := range p.engines {
		if executor.Type == catalog.Snowflake && engine.IsAwake(dataset) {
			return engine, true
		}
	}
	return nil, false
}

// Close ends the engines' connections.
func (p *Pool) Close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, engine := range p.engines {
		engine.Close()
	}
}
