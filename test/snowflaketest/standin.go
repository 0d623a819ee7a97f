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

//go:embed standin/*.py
var source embed.FS

// standIn is the Backend that runs SQL, in a Python process.
type standIn struct {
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
	Database   string            `json:"database,omitzero"`
	Parameters map[string]string `json:"parameters,omitzero"`
}

type answer struct {
	Result
	ID      int      `json:"id"`
	Failure *Failure `json:"failure"`
}

func startStandIn(python string) (_ *standIn, err error) {
	s := &standIn{ended: make(chan struct{})}
	if s.folder, err = os.MkdirTemp("", "depot-snowflake-"); err != nil {
		return nil, err
	}
	s.process = exec.Command(python, "-m", "standin", s.folder)
	s.process.Dir, s.process.Stderr = s.folder, os.Stderr
	s.process.Env = append(os.Environ(), "PYTHONUTF8=1", "OPENBLAS_NUM_THREADS=1")
	input, inputErr := s.process.StdinPipe()
	output, outputErr := s.process.StdoutPipe()
	if err = errors.Join(inputErr, outputErr, os.CopyFS(s.folder, source)); err == nil {
		err = s.process.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.folder))
	}
	s.input = input
	go s.listen(output)
	return s, nil
}

func (s *standIn) listen(output io.Reader) {
	defer close(s.ended)
	for decoder := jsontext.NewDecoder(output); ; {
		var a answer
		if json.UnmarshalDecode(decoder, &a) != nil {
			return
		}
		if waiter, ok := s.waiting.LoadAndDelete(a.ID); ok {
			waiter.(chan answer) <- a
		}
	}
}

func (s *standIn) stop() error {
	err := s.input.Close()
	<-s.ended
	return errors.Join(err, s.process.Wait(), os.RemoveAll(s.folder))
}

// ask sends a call. The process takes calls in order, but runs each statement in the background.
func (s *standIn) ask(c call) <-chan answer {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.calls++
	c.ID = s.calls
	waiter := make(chan answer, 1)
	s.waiting.Store(c.ID, waiter)
	// If this fails the process has ended, which await reports.
	_ = json.MarshalEncode(jsontext.NewEncoder(s.input), c)
	return waiter
}

func (s *standIn) await(waiter <-chan answer) (*Result, error) {
	select {
	case a := <-waiter:
		if a.Failure != nil {
			return nil, a.Failure
		}
		return &a.Result, nil
	case <-s.ended:
		return nil, errors.New("the stand-in has ended")
	}
}

func (s *standIn) Open(session *Session) error {
	parameters := map[string]string{"WAREHOUSE": session.Warehouse}
	for name, setting := range session.Parameters {
		parameters[name] = setting
	}
	_, err := s.await(s.ask(call{Verb: "open", Session: session.ID, Database: session.Database, Parameters: parameters}))
	return err
}

func (s *standIn) Execute(ctx context.Context, session *Session, sql string) (*Result, error) {
	waiter, aborted := s.ask(call{Verb: "execute", Session: session.ID, SQL: sql}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		s.ask(call{Verb: "abort", Session: session.ID})
		close(aborted)
	})
	result, err := s.await(waiter)
	if !stop() {
		<-aborted // It must not overtake the session's next call.
	}
	return result, err
}

func (s *standIn) Close(session *Session) {
	_, _ = s.await(s.ask(call{Verb: "close", Session: session.ID}))
}
