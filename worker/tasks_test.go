package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

const heartbeatSeconds = 3

// execute starts a state machine that sends the request with its task token, and returns a wait for its end.
func execute(t *testing.T, h *workertest.Harness, request string) (wait func() *sfn.DescribeExecutionOutput) {
	t.Helper()
	definition := fmt.Sprintf(`{"StartAt":"Run","States":{"Run":{"Type":"Task","End":true,"HeartbeatSeconds":%d,"TimeoutSeconds":60,
		"Resource":"arn:aws:states:::sqs:sendMessage.waitForTaskToken","Parameters":{"QueueUrl":%q,"MessageBody":%s}}}}`,
		heartbeatSeconds, h.Requests.URL, strings.TrimSuffix(request, "}")+`,"taskToken.$":"$$.Task.Token"}`)
	machine, err := h.SFN.CreateStateMachine(t.Context(), &sfn.CreateStateMachineInput{
		Name: new(uuid.NewString()), Definition: &definition, RoleArn: new("arn:aws:iam::000000000000:role/test"),
	})
	if err != nil {
		t.Fatal(err)
	}
	started, err := h.SFN.StartExecution(t.Context(), &sfn.StartExecutionInput{StateMachineArn: machine.StateMachineArn, Input: new("{}")})
	if err != nil {
		t.Fatal(err)
	}
	return func() (execution *sfn.DescribeExecutionOutput) {
		h.Await("the execution's end", func() bool {
			if execution, err = h.SFN.DescribeExecution(t.Context(), &sfn.DescribeExecutionInput{ExecutionArn: started.ExecutionArn}); err != nil {
				t.Fatal(err)
			}
			return execution.Status != types.ExecutionStatusRunning
		})
		return execution
	}
}

func resultIn(t *testing.T, text *string) (result txn.Result) {
	t.Helper()
	if text == nil {
		t.Fatal("the execution has no result")
	}
	equal(t, "reading the result", json.Unmarshal([]byte(*text), &result), nil)
	return result
}

func TestStateMachineOutlastsItsHeartbeatAndRetriesAsAReplay(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{Visibility: 2 * time.Second})
	release := h.Block()
	h.Start(nil)
	wait := execute(t, h, workertest.Append("a", `,"includeActionResults":true`))
	h.AwaitBlocked()
	time.Sleep((heartbeatSeconds + 1) * time.Second)
	release()
	equal(t, "rows affected", *resultIn(t, wait().Output).ActionResults[0].RowsAffected, 1)

	equal(t, "replayed", resultIn(t, execute(t, h, workertest.Append("a", ""))().Output).Replayed, true)
	equal(t, "rows", h.Notes(), "a")
}

func TestStateMachineHearsOfFailureAndCancellation(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Start(nil)
	equal(t, "cancel", control.New(h.Runner(h.Catalog(), runner.Options{})).Cancel(t.Context(), "shop", "stopped"), nil)
	for name, request := range map[string]string{
		"INVALID_REQUEST":  workertest.Append("typo", `,"tgas":{}`),
		"SCHEMA_NOT_FOUND": strings.Replace(workertest.Append("wrong", ""), "p.Log", "p.Lgo", 1),
		"CANCELLED":        workertest.Append("stopped", ""),
	} {
		execution := execute(t, h, request)()
		equal(t, "status", execution.Status, types.ExecutionStatusFailed)
		equal(t, "error", *execution.Error, name)
		equal(t, "cause", resultIn(t, execution.Cause).ID, h.Result().ID)
	}
	h.AwaitEmpty()
	equal(t, "dead letters", h.Depth(h.DeadLetters), 0)
}

func TestClosedTaskBlocksNothingAndItsTokenStaysSecret(t *testing.T) {
	t.Parallel()
	const token = "the-task-token"
	h := workertest.New(t, workertest.Options{})
	var answers atomic.Int32
	w := h.Start(func(call string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		switch {
		case call != "SendTaskSuccess":
			emulator.ServeHTTP(w, r)
		case answers.Add(1) == 1:
			workertest.Refuse(w, http.StatusBadRequest, "ThrottlingException", token)
		default:
			workertest.Refuse(w, http.StatusBadRequest, "TaskTimedOut", token)
		}
	})
	h.Send(workertest.Append("a", `,"taskToken":"`+token+`"`))
	h.AwaitEmpty()
	equal(t, "answers", answers.Load(), 2)
	equal(t, "rows", h.Notes(), "a")
	equal(t, "the token shows", strings.Contains(*h.Take(h.Results).Body+w.Logged()+w.Scrape(), token), false)
}

func TestDryRunThatPassesEndsItsTaskWell(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Start(nil)
	execution := execute(t, h, workertest.Append("a", `,"dryRun":true`))()
	equal(t, "execution", execution.Status, types.ExecutionStatusSucceeded)
	equal(t, "result", resultIn(t, execution.Output).Status, txn.Skipped)
	equal(t, "rows", h.Notes(), "")
}
