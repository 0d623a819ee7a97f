package snowflaketest

import (
	"context"
	"embed"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

//go:embed emulator/*.py
var source embed.FS

// emulator is the Backend that runs SQL, in a Python process.
type emulator struct {
	folder  string
	process *exec.Cmd
	input   io.WriteCloser
	ended   chan struct{}

	writing sync.Mutex
	calls   int
	waiting sync.Map // a chan answer for each call's id
}

type call struct {
	ID         int               `json:"id"`
	Verb       string            `json:"verb"`
	Session    int               `json:"session"`
	SQL        string            `json:"sql,omitzero"`
	Bound      []string          `json:"bound,omitzero"`
	Query      string            `json:"query,omitzero"`
	Database   string            `json:"database,omitzero"`
	Parameters map[string]string `json:"parameters,omitzero"`
}

type answer struct {
	Result
	ID      int      `json:"id"`
	Failure *Failure `json:"failure"`
}

func startEmulator(python string) (_ *emulator, err error) {
	e := &emulator{ended: make(chan struct{})}
	if e.folder, err = os.MkdirTemp("", "depot-snowflake-"); err != nil {
		return nil, err
	}
	e.process = exec.Command(python, "-m", "emulator", e.folder)
	e.process.Dir, e.process.Stderr = e.folder, os.Stderr
	e.process.Env = append(os.Environ(), "PYTHONUTF8=1", "OPENBLAS_NUM_THREADS=1")
	input, inputErr := e.process.StdinPipe()
	output, outputErr := e.process.StdoutPipe()
	if err = errors.Join(inputErr, outputErr, os.CopyFS(e.folder, source)); err == nil {
		err = e.process.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(e.folder))
	}
	e.input = input
	go e.listen(output)
	return e, nil
}

func (e *emulator) listen(output io.Reader) {
	defer close(e.ended)
	for decoder := jsontext.NewDecoder(output); ; {
		var a answer
		if json.UnmarshalDecode(decoder, &a) != nil {
			return
		}
		if waiter, ok := e.waiting.LoadAndDelete(a.ID); ok {
			waiter.(chan answer) <- a
		}
	}
}

func (e *emulator) stop() error {
	err := e.input.Close()
	<-e.ended
	return errors.Join(err, e.process.Wait(), os.RemoveAll(e.folder))
}

// ask sends a call. The process takes calls in order, but runs each statement in the background.
func (e *emulator) ask(c call) <-chan answer {
	e.writing.Lock()
	defer e.writing.Unlock()
	e.calls++
	c.ID = e.calls
	waiter := make(chan answer, 1)
	e.waiting.Store(c.ID, waiter)
	// If this fails the process has ended, which await reports.
	_ = json.MarshalEncode(jsontext.NewEncoder(e.input), c)
	return waiter
}

func (e *emulator) await(waiter <-chan answer) (*Result, error) {
	select {
	case a := <-waiter:
		if a.Failure != nil {
			return nil, a.Failure
		}
		return &a.Result, nil
	case <-e.ended:
		return nil, errors.New("the emulator has ended")
	}
}

func (e *emulator) Open(session *Session) error {
	parameters := map[string]string{"WAREHOUSE": session.Warehouse}
	for name, setting := range session.Parameters {
		parameters[name] = setting
	}
	_, err := e.await(e.ask(call{Verb: "open", Session: session.ID, Database: session.Database, Parameters: parameters}))
	return err
}

func (e *emulator) Execute(ctx context.Context, session *Session, statement Statement) (*Result, error) {
	waiter, aborted := e.ask(call{Verb: "execute", Session: session.ID, SQL: statement.SQL, Bound: statement.Bound, Query: statement.ID}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		e.ask(call{Verb: "abort", Session: session.ID})
		close(aborted)
	})
	result, err := e.await(waiter)
	if !stop() {
		<-aborted // It must not overtake the session's next call.
	}
	return result, err
}

func (e *emulator) Close(session *Session) {
	_, _ = e.await(e.ask(call{Verb: "close", Session: session.ID}))
}
